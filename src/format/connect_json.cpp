#include "format/connect_json.h"

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "base/members.h"
#include "format/json.h"
#include "format/json_token.h"

namespace kafka_stream {
namespace {

constexpr size_t most_known_schemas = 16;
constexpr size_t longest_known_schema = size_t{1} << 20;

Value typed(const ConnectSchema& schema, const Value& payload, Arena& arena, TextAllowance& allowance) {
  const Value value = schema.apply(payload, arena, allowance);
  return value.kind() == Kind::Record ? value.as(Logical::Typed) : value;
}

// Empty unless the wrapper's last field is its payload, and that is an object.
std::string_view text_before_payload(const Field& last, std::string_view text) {
  // A name with an escape in it has been copied elsewhere.
  const bool is_in_text =
      std::less()(text.data(), last.name.data()) && std::less()(last.name.data(), text.data() + text.size());
  if (!is_in_text || last.name != "payload" || last.value.kind() != Kind::Record) return {};
  return text.substr(0, text.find('{', last.name.data() - text.data()));
}

}  // namespace

std::optional<Value> ConnectJson::unwrap(const Value& value, Arena& arena, TextAllowance& allowance,
                                         std::string_view text) {
  if (!may_be_wrapper(value)) return std::nullopt;
  const Value* schema = find_member(value, "schema");
  const Value* payload = find_member(value, "payload");
  if (schema == nullptr || payload == nullptr) return std::nullopt;
  if (schema->is_null()) return *payload;
  if (!ConnectSchema::recognises(*schema)) return std::nullopt;

  const std::string_view start = text_before_payload(value.fields().back(), text);
  if (!start.starts_with('{') || start.size() > longest_known_schema) {
    return typed(ConnectSchema(*schema), *payload, arena, allowance);
  }
  if (known_.size() == most_known_schemas) known_.pop_back();
  known_.push_front({std::string(start), ConnectSchema(*schema)});
  return typed(known_.front().schema, *payload, arena, allowance);
}

std::optional<Value> ConnectJson::unwrap_known(std::string_view text, Arena& arena) {
  const auto found = std::find_if(known_.begin(), known_.end(),
                                  [&](const Known& known) { return text.starts_with(known.start); });
  if (found == known_.end()) return std::nullopt;
  known_.splice(known_.begin(), known_, found);
  text.remove_prefix(found->start.size());
  while (!text.empty() && json_token::is_space(text.back())) text.remove_suffix(1);
  if (!text.starts_with('{') || !text.ends_with('}')) return std::nullopt;
  text.remove_suffix(1);

  std::span<const Value> payloads;
  try {
    payloads = parse_json_objects(text, arena);
  } catch (const Error&) {
    return std::nullopt;
  }
  if (payloads.size() != 1) return std::nullopt;
  TextAllowance allowance(found->start.size() + text.size());
  return typed(found->schema, payloads.front(), arena, allowance);
}

}  // namespace kafka_stream
