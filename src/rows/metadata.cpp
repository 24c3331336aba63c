#include "rows/metadata.h"

#include <algorithm>
#include <charconv>
#include <memory>

#include "base/text.h"
#include "format/json.h"
#include "pg/guard.h"

extern "C" {
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
}

namespace kafka_stream {
namespace {

Value number(int64_t integer, Arena& arena) {
  constexpr size_t longest = 20;
  char* digits = arena.allocate(longest);
  return Value::number({digits, std::to_chars(digits, digits + longest, integer).ptr});
}

Value all_headers(const Message& message, Arena& arena) {
  auto* fields = arena.allocate_array<Field>(message.headers.size());
  Field* next = fields;
  for (const Header& header : message.headers) {
    std::construct_at(next++, Field{header.name, header.value ? Value::string(*header.value) : Value()});
  }
  return Value::record({fields, next});
}

// The JSON that the records came from; objects one after another make an array.
Value whole_json(std::string_view text, std::span<const Value> records) {
  const bool is_object = records.size() == 1 && text[text.find_first_of("{[")] == '{';
  return is_object ? records.front() : Value::array(records);
}

}  // namespace

size_t Metadata::add(const Target& target) {
  const Reading reading = pg::call([&] {
    const Oid type = getBaseType(target.type);
    if (type == BYTEAOID) return Reading::Bytes;
    if (type == JSONOID || type == JSONBOID) return Reading::Json;
    char category = '\0';
    bool preferred = false;
    get_type_category_preferred(type, &category, &preferred);
    return category == TYPCATEGORY_STRING ? Reading::Text : Reading::Other;
  });
  size_t key_output = 0;
  if (target.source.origin == Origin::Key && !target.source.path.empty()) {
    key_output = key_parts_.add_path(target.source.path, target.name);
    if (first_key_part_ == nullptr) first_key_part_ = &target;
    wants_key_object_ = true;
  } else if (target.source.origin == Origin::Key) {
    wants_key_object_ |= reading == Reading::Json || reading == Reading::Other;
  }
  outputs_.push_back({&target, reading, key_output, {}});
  return outputs_.size() - 1;
}

Value Metadata::from_bytes(std::optional<std::string_view> bytes, Reading reading) {
  if (!bytes) return {};
  if (reading == Reading::Bytes) return Value::bytes(*bytes);
  return reading == Reading::Other ? Value::untyped(*bytes) : Value::string(*bytes);
}

Value Metadata::parse_key(const Message& message, Arena& arena) const {
  if (!message.key || !trim(*message.key).starts_with('{')) return {};
  try {
    return parse_json(*message.key, arena);
  } catch (Error& error) {
    if (first_key_part_ == nullptr) return {};  // Then it is text that happens to start with a brace.
    error.message = concat("in the message's key: ", error.message);
    error.column = first_key_part_->name;
    throw;
  }
}

void Metadata::read(const Message& message, std::span<const Value> records, Arena& arena) {
  if (wants_key_object_) key_object_ = parse_key(message, arena);
  if (first_key_part_ != nullptr && !key_object_.is_null()) key_parts_.select(key_object_, arena);
  for (Output& output : outputs_) output.value = value_of(output, message, records, arena);
}

std::optional<Value> Metadata::value_of(const Output& output, const Message& message,
                                        std::span<const Value> records, Arena& arena) const {
  const Path& path = output.target->source.path;
  const bool is_literal = message.topic.empty();
  switch (output.target->source.origin) {
    case Origin::Key:
      if (!path.empty()) return key_object_.is_null() ? std::nullopt : key_parts_[output.key_output];
      if (key_object_.is_null() || output.reading == Reading::Bytes || output.reading == Reading::Text) {
        return from_bytes(message.key, output.reading);
      }
      return key_object_;
    case Origin::Value:
      if (format_ == Format::Json && (output.reading == Reading::Json || output.reading == Reading::Other)) {
        return whole_json(message.value.value_or(""), records);
      }
      return from_bytes(message.value, output.reading);
    case Origin::Topic: return is_literal ? Value() : Value::string(message.topic);
    case Origin::Partition: return is_literal ? Value() : number(message.partition, arena);
    case Origin::Offset: return is_literal ? Value() : number(message.offset, arena);
    case Origin::Timestamp:
      if (!message.timestamp_ms) return Value();
      return number(*message.timestamp_ms, arena).as(Logical::Instant, TimeUnit::Millis);
    case Origin::Headers: {
      if (path.empty()) return all_headers(message, arena);
      // The last of a name counts, as in Kafka's own clients.
      const auto found = std::find_if(message.headers.rbegin(), message.headers.rend(),
                                      [&](const Header& header) { return header.name == path.front().name; });
      if (found == message.headers.rend()) return std::nullopt;
      return from_bytes(found->value, output.reading);
    }
    case Origin::Record:
    case Origin::Rest: break;
  }
  return std::nullopt;
}

}  // namespace kafka_stream
