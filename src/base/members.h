#pragma once

#include <string_view>

#include "base/value.h"

namespace kafka_stream {

// The last field of that name, or null if there is none or `record` is no record.
inline const Value* find_member(const Value& record, std::string_view name) {
  if (record.kind() != Kind::Record) return nullptr;
  const std::span<const Field> fields = record.fields();
  for (auto field = fields.rbegin(); field != fields.rend(); ++field) {
    if (field->name == name) return &field->value;
  }
  return nullptr;
}

// A field that is absent reads as a null.
inline Value member(const Value& record, std::string_view name) {
  const Value* found = find_member(record, name);
  return found != nullptr ? *found : Value();
}

// Empty unless the field is a string.
inline std::string_view member_text(const Value& record, std::string_view name) {
  const Value found = member(record, name);
  return found.kind() == Kind::String ? found.text() : std::string_view();
}

}  // namespace kafka_stream
