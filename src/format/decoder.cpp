#include "format/decoder.h"

#include "base/message.h"
#include "base/text.h"
#include "format/csv_decoder.h"
#include "format/framed_decoder.h"
#include "format/json_decoder.h"

namespace kafka_stream {
namespace {

bool looks_like_utf16(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) return true;
  const auto is_zero = [&](size_t i) { return bytes[i] == '\0'; };
  return bytes.size() >= 4 && is_zero(0) != is_zero(1) && is_zero(0) == is_zero(2) &&
         is_zero(1) == is_zero(3);
}

// Every message, even an empty one, is one record with no fields: its columns come from the metadata sources.
class RawDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

 private:
  std::span<const Value> read_records(const Message& /*message*/, std::string_view /*bytes*/,
                                      Arena& /*arena*/) override {
    return {&record_, 1};
  }

  Value record_ = Value::record({});
};

}  // namespace

Error expands_too_far() {
  return Error(sqlstate::limit_exceeded, "message would need more than 1 GiB of memory as rows")
      .with_hint("Send its records in several messages.");
}

void check_message_size(std::string_view bytes) {
  if (bytes.size() <= max_message_bytes) return;
  throw Error(sqlstate::limit_exceeded,
              concat("message of ", bytes.size(), " bytes is over the limit of 64 MiB"));
}

std::span<const Value> Decoder::decode(const Message& message, Arena& arena) {
  if (!message.value) return {};
  check_message_size(*message.value);
  return read_records(message, *message.value, arena);
}

std::string_view Decoder::as_text(std::string_view bytes, Arena& arena) {
  constexpr size_t confluent_prefix_length = 5;
  const std::string_view text = transcoder_.to_utf8(bytes, arena);
  if (looks_like_utf16(text)) {
    const bool has_mark = text[0] != '\0' && text[1] != '\0';
    const std::string_view byte_order = text[0] == '\0' ? "BE" : "LE";
    throw Error(sqlstate::invalid_encoding, "message looks like UTF-16 text")
        .with_hint(concat(R"(Set the option "encoding" to "UTF-16)", has_mark ? "" : byte_order, "\"."));
  }
  if (text.starts_with('\0') && text.size() >= confluent_prefix_length) {
    throw Error(sqlstate::invalid_encoding, "message starts with a zero byte, and is not text")
        .with_detail(
            "That is Confluent's magic byte, which Schema Registry serializers put before a schema id.")
        .with_hint(R"(Use the format "avro" or "protobuf".)");
  }
  if (bytes.starts_with("\x1F\x8B")) {
    throw Error(sqlstate::invalid_encoding, "message is compressed with gzip")
        .with_hint("Have the producer send plain text, and set compression.type to let Kafka compress it.");
  }
  return text;
}

std::unique_ptr<Decoder> make_decoder(Format format, const Options& options, CsvLayout layout,
                                      SchemaSource* schemas) {
  switch (format) {
    case Format::Json: return std::make_unique<JsonDecoder>(options);
    case Format::Raw: return std::make_unique<RawDecoder>(options);
    case Format::Csv: return std::make_unique<CsvDecoder>(options, std::move(layout));
    case Format::Avro:
    case Format::Protobuf: return make_schema_decoder(format, options, schemas);
  }
  throw Error(sqlstate::internal_error, "unknown format");
}

}  // namespace kafka_stream
