#include "rows/metadata.h"

#include <algorithm>
#include <memory>

#include "base/number_value.h"
#include "base/text.h"
#include "pg/guard.h"

extern "C" {
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
}

namespace kafka_stream {
namespace {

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

Metadata::Metadata(const StreamSpec& spec, const Targets& targets, SchemaSource* schemas)
    : spec_(spec),
      key_reader_(spec, targets.key.empty() ? spec.options.key : targets.key_names(), schemas),
      transcoder_(spec.options.encoding),
      key_parts_(spec.options.key_format == KeyFormat::Csv) {}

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
  size_t part_output = 0;
  if (target.source.origin == Origin::Key && !target.source.path.empty()) {
    part_output = key_parts_.add_path(target.source.path, target.name);
    wants_key_parts_ = true;
  }
  if (target.source.origin == Origin::EventSource) {
    part_output = source_parts_.add_path(target.source.path, target.name);
    wants_source_ = true;
  }
  outputs_.push_back({&target, reading, part_output, {}});
  return outputs_.size() - 1;
}

Value Metadata::from_bytes(std::optional<std::string_view> bytes, Reading reading) {
  if (!bytes) return {};
  if (reading == Reading::Bytes) return Value::bytes(*bytes);
  return reading == Reading::Other ? Value::untyped(*bytes) : Value::string(*bytes);
}

std::optional<Value> Metadata::from_key(const Output& output, const Message& message, Arena& arena) {
  const bool is_whole = output.target->source.path.empty();
  if (!message.key) return is_whole ? std::optional(Value()) : std::nullopt;
  if (is_whole && output.reading == Reading::Bytes) return Value::bytes(*message.key);
  const std::optional<KeyFormat> format = spec_.options.key_format;
  const bool is_text = is_whole && output.reading == Reading::Text && !key_reader_.has_schema(message, arena);
  if (is_text && !format) return Value::string(key_reader_.text(*message.key, arena));
  if (!key_) {
    key_ = key_reader_.read(message, wants_key_parts_, arena);
    if (wants_key_parts_) key_parts_.select(*key_, arena);
  }
  const Value key = *key_;
  if (!is_whole) return key.is_null() ? std::nullopt : key_parts_[output.part_output];
  if (format == KeyFormat::Csv && key.fields().size() == 1) return key.fields().front().value;
  if (is_text && key.kind() == Kind::Record) return Value::string(key_reader_.text(*message.key, arena));
  const bool is_unparsed = key.logical() == Logical::Untyped || key.kind() == Kind::Bytes;
  return is_unparsed ? from_bytes(key.text(), output.reading) : key;
}

Value Metadata::from_value(Reading reading, const Message& message, std::span<const Value> records,
                           Arena& arena) {
  if (!message.value || reading == Reading::Bytes) return from_bytes(message.value, reading);
  if (spec_.format == Format::Avro || spec_.format == Format::Protobuf) {
    return records.size() == 1 ? records.front() : Value::array(records);
  }
  const std::string_view bytes =
      spec_.format == Format::Json ? without_json_prefix(*message.value) : *message.value;
  if (spec_.format == Format::Json && reading != Reading::Text) return whole_json(bytes, records);
  const std::string_view text = transcoder_.to_utf8(bytes, arena);
  if (spec_.format != Format::Raw || reading == Reading::Text) return from_bytes(text, reading);
  return text.empty() ? Value() : Value::untyped(text);
}

void Metadata::read(const Message& message, std::span<const Value> records, Arena& arena) {
  key_.reset();
  for (Output& output : outputs_) {
    try {
      output.value = value_of(output, message, records, arena);
    } catch (Error& error) {
      if (error.column.empty()) error.column = output.target->name;
      throw;
    }
  }
}

void Metadata::read_change(const Change& change, Arena& arena) {
  const bool has_source = wants_source_ && change.source.kind() == Kind::Record;
  if (has_source) source_parts_.select(change.source, arena);
  for (Output& output : outputs_) {
    const Source& source = output.target->source;
    if (source.origin == Origin::Op) output.value = change.op;
    if (source.origin != Origin::EventSource) continue;
    output.value = has_source ? source_parts_[output.part_output] : std::nullopt;
    if (output.value && source.path.size() == 1)
      output.value = with_source_time(source.path.front().name, *output.value);
  }
}

std::optional<Value> Metadata::value_of(const Output& output, const Message& message,
                                        std::span<const Value> records, Arena& arena) {
  const Path& path = output.target->source.path;
  const bool is_literal = message.topic.empty();
  switch (output.target->source.origin) {
    case Origin::Key: return from_key(output, message, arena);
    case Origin::Value: return from_value(output.reading, message, records, arena);
    case Origin::Topic: return is_literal ? Value() : Value::string(message.topic);
    case Origin::Partition: return is_literal ? Value() : integer_value(message.partition, arena);
    case Origin::Offset: return is_literal ? Value() : integer_value(message.offset, arena);
    case Origin::Timestamp:
      if (!message.timestamp_ms) return Value();
      if (output.reading == Reading::Text || output.reading == Reading::Json)
        return integer_value(*message.timestamp_ms, arena);
      return integer_value(*message.timestamp_ms, arena).as(Logical::Instant, TimeUnit::Millis);
    case Origin::Headers: {
      if (path.empty()) return all_headers(message, arena);
      // The last of a name counts, as in Kafka's own clients.
      const auto found = std::find_if(message.headers.rbegin(), message.headers.rend(),
                                      [&](const Header& header) { return header.name == path.front().name; });
      if (found == message.headers.rend()) return std::nullopt;
      return from_bytes(found->value, output.reading);
    }
    case Origin::Tombstone: return Value::boolean(!message.value);
    case Origin::Record:
    case Origin::Rest:
    case Origin::Op:
    case Origin::EventSource: break;
  }
  return std::nullopt;
}

}  // namespace kafka_stream
