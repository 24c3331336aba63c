#include "format/framed_decoder.h"

#include <algorithm>

#include "base/text.h"

namespace kafka_stream {
namespace {

constexpr size_t most_held_bytes = size_t{16} << 20;

// A schema may describe any type, where rows need records.
std::span<const Value> as_records(const Value& datum, Arena& arena) {
  const auto is_record = [](const Value& value) { return value.kind() == Kind::Record; };
  if (datum.is_null()) return {};
  if (datum.kind() == Kind::Array && std::all_of(datum.items().begin(), datum.items().end(), is_record)) {
    return datum.items();
  }
  const Field only{"value", datum};
  const Value record = is_record(datum) ? datum : Value::record(arena.copy(std::span(&only, 1)));
  return arena.copy(std::span(&record, 1));
}

class FramedDecoder final : public Decoder {
 public:
  FramedDecoder(const Options& options, SchemaType type, SchemaSource& schemas)
      : Decoder(options), type_(type), reader_(schemas, false) {}

 private:
  std::span<const Value> read_records(const Message& message, std::string_view bytes, Arena& arena) override {
    const std::optional<Frame> frame = find_frame(message, false);
    if (!frame) {
      if (bytes.empty()) return {};
      Error error = not_framed(bytes);
      error.message = concat("cannot read the message: ", error.message);
      throw Error(error);
    }
    const Schema* schema = reader_.schema_of(*frame, message);
    if (schema == nullptr || schema->type() != type_) throw wrong_type(*frame, schema);
    return as_records(reader_.read(*schema, *frame, arena), arena);
  }

  static Error wrong_type(const Frame& frame, const Schema* schema) {
    const Format fitting = schema == nullptr                    ? Format::Json
                           : schema->type() == SchemaType::Avro ? Format::Avro
                                                                : Format::Protobuf;
    return Error(sqlstate::invalid_binary,
                 concat("the message's schema, ", frame.id().describe(), ", is for another format"))
        .with_hint(concat("Use the format ", in_quotes(name_of(fitting)), "."));
  }

  const SchemaType type_;
  FramedReader reader_;
};

// Decoders are made anew for each batch and each call, while the schema stays the same.
std::shared_ptr<const Schema> compile_given(const std::string& text) {
  constexpr size_t most_kept = 16;
  thread_local std::map<std::string, std::shared_ptr<const Schema>> compiled;
  if (const auto found = compiled.find(text); found != compiled.end()) return found->second;
  if (compiled.size() == most_kept) compiled.clear();
  try {
    return compiled.emplace(text, compile_avro({SchemaType::Avro, text, {}})).first->second;
  } catch (Error& error) {
    error.message = concat(R"(in the option "avro_schema": )", error.message);
    throw;
  }
}

class BareAvroDecoder final : public Decoder {
 public:
  BareAvroDecoder(const Options& options, const std::string& schema)
      : Decoder(options), schema_(compile_given(schema)) {}

 private:
  std::span<const Value> read_records(const Message& message, std::string_view bytes, Arena& arena) override {
    if (bytes.empty()) return {};
    try {
      return as_records(schema_->read(bytes, {}, arena), arena);
    } catch (Error& error) {
      if (bytes.starts_with('\0') && find_frame(message, false)) {
        error.hint = R"(If it starts with a schema id, use a profile with a registry, and no "avro_schema".)";
      }
      throw;
    }
  }

  const std::shared_ptr<const Schema> schema_;
};

}  // namespace

const Schema* FramedReader::schema_of(const Frame& frame, const Message& message) {
  if (last_ != held_.end() && last_->first.first == frame.id_bytes && last_->first.second == message.topic) {
    return last_->second.get();
  }
  Name name(frame.id_bytes, message.topic);
  last_ = held_.find(name);
  if (last_ != held_.end()) return last_->second.get();
  if (held_bytes_ > most_held_bytes) {
    // That ends the batch, and the next starts with none.
    throw SchemaUnavailable({sqlstate::insufficient_resources, "the batch has too many schemas"}, false, {});
  }
  std::shared_ptr<const Schema> schema =
      schemas_.find({frame.id(), message.topic, is_key_, message.timestamp_ms});
  if (schema) held_bytes_ += schema->memory_bytes();
  last_ = held_.emplace(std::move(name), std::move(schema)).first;
  return last_->second.get();
}

Value FramedReader::read(const Schema& schema, Frame frame, Arena& arena) {
  if (schema.type() == SchemaType::Protobuf) {
    frame.take_indexes(indexes_);
  } else {
    indexes_.assign(1, 0);
  }
  return schema.read(frame.datum, indexes_, arena);
}

Error needs_registry(std::string_view what) {
  return Error(sqlstate::invalid_parameter, concat(what, " needs a Schema Registry"))
      .with_hint(R"(Use a profile that has the option "schema_registry_url".)");
}

std::unique_ptr<Decoder> make_schema_decoder(Format format, const Options& options, SchemaSource* schemas) {
  const bool is_avro = format == Format::Avro;
  if (is_avro && options.avro_schema) return std::make_unique<BareAvroDecoder>(options, *options.avro_schema);
  if (schemas != nullptr) {
    return std::make_unique<FramedDecoder>(options, is_avro ? SchemaType::Avro : SchemaType::Protobuf,
                                           *schemas);
  }
  Error error = needs_registry(concat("format ", in_quotes(name_of(format))));
  if (is_avro) error.hint += R"( For messages with no schema id, set the option "avro_schema".)";
  throw Error(error);
}

}  // namespace kafka_stream
