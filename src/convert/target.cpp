#include "convert/target.h"

#include "base/json_output.h"
#include "pg/encoding.h"

extern "C" {
#include "utils/builtins.h"
}

namespace kafka_stream::convert {
namespace {

std::string shortened(std::string_view text, size_t limit) {
  return concat(clip(text, limit), text.size() > limit ? "..." : "");
}

std::string_view name_of(Kind kind) {
  switch (kind) {
    case Kind::Null: return "null";
    case Kind::Boolean: return "a boolean";
    case Kind::Number: return "a number";
    case Kind::String: return "text";
    case Kind::Bytes: return "binary data";
    case Kind::Array: return "an array";
    case Kind::Record: return "an object";
  }
  return {};
}

}  // namespace

std::string show(const Value& value) {
  constexpr size_t longest = 120;
  if (value.kind() == Kind::String) return in_quotes(value.text());
  std::string json;
  append_json(value, json);
  return shortened(json, longest);
}

std::string retype_hint(std::string_view type) {
  return concat("To keep such values, use ALTER TABLE ... ALTER COLUMN ... TYPE ", type, ".");
}

std::string keep_or_accept(std::string_view type) {
  return retype_hint(type) + " To accept the loss, confirm the inferred type with kafka_mapping_set.";
}

void mention(const Value& value, Error& error) {
  constexpr size_t longest = 500;
  error.message = shortened(error.message, longest);
  error.detail = shortened(error.detail, longest);
  const std::string shown = show(value);
  if (error.message.find(shown) != std::string::npos) return;
  error.detail += concat(error.detail.empty() ? "" : " ", "The value is ", shown, ".");
}

Error Target::refuse(std::string_view code, const Value& value, std::string_view cause) const {
  const char* type_name =
      pg::call([&] { return typmod < 0 ? format_type_be(type) : format_type_with_typemod(type, typmod); });
  return {code,
          concat("cannot convert ", show(value), " to ", pg::from_server_lossy(type_name), ": ", cause)};
}

Error Target::out_of_range(const Value& value, std::string_view code) const {
  return refuse(code, value, "it is out of range");
}

Error Target::wrong_kind(const Value& value) const {
  Error error = refuse(sqlstate::invalid_text, value, concat("it is ", name_of(value.kind())));
  if (value.kind() == Kind::Array || value.kind() == Kind::Record) {
    error.hint = R"(Give the column a "source" that leads to a part of it, or use a jsonb column.)";
  }
  return error;
}

}  // namespace kafka_stream::convert
