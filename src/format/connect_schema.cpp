#include "format/connect_schema.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/error.h"
#include "base/members.h"
#include "base/text.h"

namespace kafka_stream {
namespace {

Value from_base64(std::string_view text, Arena& arena) {
  const std::string_view padding = text.substr(std::min(text.find('='), text.size()));
  char* bytes = arena.allocate(text.size());
  const int size =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes),
                      reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  // OpenSSL takes padding anywhere, and counts it as bytes.
  if (size < 0 || static_cast<size_t>(size) * 4 != text.size() * 3 ||
      !std::string_view("==").starts_with(padding)) {
    throw Error(sqlstate::invalid_text, concat(in_quotes(text), " is not base64"))
        .with_detail("The message's schema says that it holds bytes.");
  }
  return Value::bytes({bytes, size - padding.size()});
}

template <typename T, typename From, typename Make>
std::span<const T> made_from(std::span<const From> inputs, Arena& arena, Make make) {
  T* made = arena.allocate_array<T>(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) std::construct_at(made + i, make(inputs[i]));
  return {made, inputs.size()};
}

bool is_pair(const Value& entry) {
  return entry.kind() == Kind::Array && entry.items().size() == 2;
}

bool has_nameable_key(const Value& pair) {
  const Kind kind = pair.items().front().kind();
  return kind == Kind::String || kind == Kind::Number || kind == Kind::Boolean;
}

}  // namespace

bool ConnectSchema::recognises(const Value& schema) {
  constexpr auto scalars = std::to_array<std::string_view>(
      {"int8", "int16", "int32", "int64", "float", "double", "boolean", "string", "bytes"});
  const std::string_view type = member_text(schema, "type");
  if (type == "struct") return member(schema, "fields").kind() == Kind::Array;
  if (type == "array") return recognises(member(schema, "items"));
  if (type == "map") return recognises(member(schema, "keys"));
  return std::find(scalars.begin(), scalars.end(), type) != scalars.end();
}

ConnectSchema::ConnectSchema(const Value& schema)
    : type_(find_connect_type(member_text(schema, "name"), member(schema, "parameters"))),
      field_name_(member_text(schema, "field")) {
  const auto add_if_it_changes = [this](const Value& part) {
    const ConnectSchema& added = parts_.emplace_back(part);
    if (added.base_ == Base::Plain && !added.type_) parts_.pop_back();
  };
  const std::string_view type = member_text(schema, "type");
  if (type == "bytes") {
    base_ = Base::Bytes;
  } else if (type == "map") {
    base_ = Base::Map;
    parts_.emplace_back(member(schema, "keys"));
    parts_.emplace_back(member(schema, "values"));
  } else if (type == "array") {
    add_if_it_changes(member(schema, "items"));
    if (!parts_.empty()) base_ = Base::Array;
  } else if (const Value fields = member(schema, "fields"); fields.kind() == Kind::Array) {
    for (const Value& field : fields.items()) add_if_it_changes(field);
    std::sort(parts_.begin(), parts_.end(),
              [](const auto& left, const auto& right) { return left.field_name_ < right.field_name_; });
    if (!parts_.empty()) base_ = Base::Struct;
  }
}

Value ConnectSchema::apply(const Value& value, Arena& arena, TextAllowance& allowance) const {
  if (value.is_null()) return value;
  const Value base = apply_base(value, arena, allowance);
  if (!type_) return base;
  // A decimal with a scale of its own is a record.
  const Value encoded = base.kind() == Kind::Record ? member(base, "value") : base;
  return allowance.charged(apply_connect_type(type_, base, arena),
                           encoded.kind() == Kind::Bytes ? encoded.text().size() : 0);
}

Value ConnectSchema::apply_base(const Value& value, Arena& arena, TextAllowance& allowance) const {
  if (base_ == Base::Bytes && value.kind() == Kind::String) return from_base64(value.text(), arena);
  if (base_ == Base::Struct && value.kind() == Kind::Record) return apply_to_struct(value, arena, allowance);
  if (base_ == Base::Map) return apply_to_map(value, arena, allowance);
  if (base_ != Base::Array || value.kind() != Kind::Array) return value;
  return Value::array(made_from<Value>(
      value.items(), arena, [&](const Value& item) { return parts_.front().apply(item, arena, allowance); }));
}

const ConnectSchema* ConnectSchema::find_field(std::string_view name) const {
  const auto found = std::lower_bound(parts_.begin(), parts_.end(), name, [](const auto& part, auto wanted) {
    return part.field_name_ < wanted;
  });
  return found != parts_.end() && found->field_name_ == name ? &*found : nullptr;
}

Value ConnectSchema::apply_to_struct(const Value& record, Arena& arena, TextAllowance& allowance) const {
  return Value::record(made_from<Field>(record.fields(), arena, [&](const Field& field) {
    const ConnectSchema* schema = find_field(field.name);
    try {
      return schema == nullptr ? field : Field{field.name, schema->apply(field.value, arena, allowance)};
    } catch (Error& error) {
      error.message = concat("field ", in_quotes(field.name), ": ", error.message);
      throw;
    }
  }));
}

// A map whose keys are not strings comes as pairs. It stays so only if the keys cannot be names.
Value ConnectSchema::apply_to_map(const Value& map, Arena& arena, TextAllowance& allowance) const {
  const ConnectSchema& keys = parts_.front();
  const ConnectSchema& values = parts_.back();
  if (map.kind() == Kind::Record) {
    return Value::record(made_from<Field>(map.fields(), arena, [&](const Field& entry) {
      return Field{entry.name, values.apply(entry.value, arena, allowance)};
    }));
  }
  if (map.kind() != Kind::Array || !std::all_of(map.items().begin(), map.items().end(), is_pair)) return map;
  const std::span<const Value> pairs = made_from<Value>(map.items(), arena, [&](const Value& pair) {
    const std::array typed{keys.apply(pair.items()[0], arena, allowance),
                           values.apply(pair.items()[1], arena, allowance)};
    return Value::array(arena.copy(std::span<const Value>(typed)));
  });
  if (!std::all_of(pairs.begin(), pairs.end(), has_nameable_key)) return Value::array(pairs);
  return Value::record(made_from<Field>(pairs, arena, [](const Value& pair) {
    const Value& key = pair.items()[0];
    if (key.kind() == Kind::Boolean) return Field{key.truth() ? "true" : "false", pair.items()[1]};
    return Field{key.text(), pair.items()[1]};
  }));
}

}  // namespace kafka_stream
