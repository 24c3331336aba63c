#include "api/message_text.h"

#include "base/fault.h"
#include "base/json_output.h"
#include "base/text.h"
#include "format/framed_decoder.h"
#include "pg/guard.h"
#include "pg/schema_wait.h"
#include "rows/row_builder.h"

extern "C" {
#include "mb/pg_wchar.h"
}

namespace kafka_stream {
namespace {

std::string as_json(const Value& value) {
  std::string json;
  append_json(value, json);
  return json;
}

}  // namespace

MessageText::MessageText(std::shared_ptr<SchemaSource> schemas, const StreamSpec& spec)
    : schemas_(std::move(schemas)), transcoder_(spec.options.encoding) {
  if (spec.format == Format::Avro && spec.options.avro_schema)
    bare_avro_ = make_decoder(spec.format, spec.options);
}

std::optional<pg::LossyText> MessageText::of(const Message& message) {
  pg::check_for_interrupts();
  arena_.reset();
  // Without a time, a schema that the registry denies is not waited for.
  Message timeless = message;
  timeless.timestamp_ms.reset();
  std::optional<std::string> text;
  try {
    awaiting_schemas([&] { text = read(timeless); });
  } catch (const SchemaUnavailable& unavailable) {
    pg::report(WARNING, concat("messages that need a schema have no text: ", unavailable.describe()));
    schemas_.reset();
  } catch (const Error& error) {
    if (!error.raised_in.empty() || fault_in_conversion(error) != Fault::Message) throw;
  }
  if (!text) return std::nullopt;
  return pg::LossyText{std::move(*text)};
}

std::optional<std::string> MessageText::read(const Message& message) {
  if (!message.value) return std::nullopt;
  check_message_size(*message.value);
  if (bare_avro_ && !message.value->empty()) {
    const std::span<const Value> records = bare_avro_->decode(message, arena_);
    return as_json(records.size() == 1 ? records.front() : Value::array(records));
  }
  const std::optional<Frame> frame = find_frame(message, false);
  if (frame && schemas_) {
    FramedReader reader(*schemas_, false);
    if (const Schema* schema = reader.schema_of(*frame, message))
      return as_json(reader.read(*schema, *frame, arena_));
    return as_text(frame->datum);
  }
  return as_text(without_json_prefix(*message.value));
}

std::optional<std::string> MessageText::as_text(std::string_view bytes) {
  const std::string_view text = transcoder_.to_utf8(bytes, arena_);
  // This stops at a zero byte too.
  const int length = static_cast<int>(text.size());
  if (pg_encoding_verifymbstr(PG_UTF8, text.data(), length) < length) return std::nullopt;
  return std::string(text);
}

}  // namespace kafka_stream
