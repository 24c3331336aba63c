#include "format/key_reader.h"

#include <simdjson.h>

#include <algorithm>

#include "base/text.h"
#include "format/avro_schema.h"
#include "format/decoder.h"
#include "format/json.h"

namespace kafka_stream {
namespace {

template <typename Integer>
Value big_endian(std::string_view bytes, Arena& arena) {
  if (bytes.size() != sizeof(Integer)) {
    throw Error(sqlstate::data_exception, concat("expected ", sizeof(Integer), " bytes, not ", bytes.size()))
        .with_hint(
            R"(Check the option "key_format": "int" has 4 bytes, "long" has 8, and digits are "text".)");
  }
  uint64_t bits = 0;
  for (const char byte : bytes) bits = bits << 8 | static_cast<uint8_t>(byte);
  return Value::number(arena.copy(concat(static_cast<Integer>(bits))));
}

bool is_printable(std::string_view text) {
  const auto is_control = [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
  };
  return std::none_of(text.begin(), text.end(), is_control) &&
         simdjson::validate_utf8(text.data(), text.size());
}

Error looks_binary(size_t size) {
  const std::string_view format = size == sizeof(int32_t) ? "int" : "long";
  return Error(sqlstate::data_exception,
               concat("the key looks like a binary ", format, ", and not like text"))
      .with_hint(
          concat(R"(Set the option "key_format" to ")", format,
                 R"(", or else to "text" with the right "encoding", or to "json" if it has a schema id.)"));
}

// A Java long from 2^24 up seems to name a schema. Reading it as a bare datum allows no bytes to be left
// over.
void check_exact_fit(const Schema& schema, const Frame& frame, Arena& arena) {
  const auto* avro = dynamic_cast<const AvroSchema*>(&schema);
  if (avro == nullptr || avro->root().type == AvroType::Bytes) return;
  try {
    avro->read(frame.datum, {}, arena);
  } catch (Error& error) {
    error.hint = R"(Set the option "key_format" to "long" if the key is Java's, or else to "avro".)";
    throw;
  }
}

bool could_be_long(const Message& message, const Options& options) {
  return !options.key_format && message.key.value_or("").size() == sizeof(int64_t);
}

// JSON with a schema id needs no registry.
std::optional<Frame> json_frame_of(const Message& message, const Options& options) {
  if (options.key_format.value_or(KeyFormat::Json) != KeyFormat::Json || !options.encoding.empty() ||
      could_be_long(message, options)) {
    return std::nullopt;
  }
  const std::optional<Frame> frame = find_frame(message, true);
  return frame && !frame->datum.empty() && is_printable(frame->datum) ? frame : std::nullopt;
}

}  // namespace

KeyReader::KeyReader(const StreamSpec& spec, std::vector<std::string> csv_names, SchemaSource* schemas)
    : options_(spec.options),
      csv_names_(std::move(csv_names)),
      transcoder_(options_.encoding),
      csv_reader_(options_, options_.delimiter) {
  const bool is_asked = options_.key_format >= KeyFormat::Avro;
  const bool is_default =
      !options_.key_format && (spec.format == Format::Avro || spec.format == Format::Protobuf);
  if (is_asked && schemas == nullptr) throw needs_registry(R"(this "key_format")");
  if ((is_asked || is_default) && schemas != nullptr) framed_.emplace(*schemas, true);
}

std::optional<Frame> KeyReader::frame_of(const Message& message) {
  if (!framed_) return json_frame_of(message, options_);
  const std::optional<Frame> frame = find_frame(message, true);
  if (options_.key_format && !frame) throw not_framed(message.key.value_or(""));
  if (options_.key_format || !frame || frame->rest_of_header) return frame;
  // A small Java long starts with zero bytes too.
  if (frame->id() == SchemaId()) return std::nullopt;
  try {
    framed_->schema_of(*frame, message);
  } catch (const Error& error) {
    if (error.sqlstate == sqlstate::undefined_object && could_be_long(message, options_)) return std::nullopt;
    throw;
  }
  return frame;
}

bool KeyReader::has_schema(const Message& message, Arena& arena) {
  if (options_.key_format >= KeyFormat::Avro || frame_of(message)) return true;
  if (message.key.value_or("").find(R"("payload")") == std::string_view::npos) return false;
  const Value key = read(message, false, arena);
  return key.kind() == Kind::Record ? key.logical() == Logical::Typed : key.logical() != Logical::Untyped;
}

Value KeyReader::read_framed(const Frame& frame, const Message& message, Arena& arena) {
  if (framed_) {
    if (const Schema* schema = framed_->schema_of(frame, message)) {
      if (!frame.rest_of_header && could_be_long(message, options_)) check_exact_fit(*schema, frame, arena);
      return framed_->read(*schema, frame, arena);
    }
  }
  return parse_json(frame.datum, arena);
}

std::string_view KeyReader::text(std::string_view bytes, Arena& arena) {
  check_message_size(bytes);
  const std::string_view text = transcoder_.to_utf8(bytes, arena);
  const bool has_integer_size = bytes.size() == sizeof(int32_t) || bytes.size() == sizeof(int64_t);
  if (!options_.key_format && has_integer_size && !is_printable(text)) throw looks_binary(bytes.size());
  return text;
}

Value KeyReader::read(const Message& message, bool wants_fields, Arena& arena) {
  const std::string_view bytes = message.key.value_or("");
  check_message_size(bytes);
  const bool is_text = !options_.key_format || *options_.key_format < KeyFormat::Raw;
  try {
    if (const std::optional<Frame> frame = frame_of(message)) return read_framed(*frame, message, arena);
    return parse(is_text ? text(bytes, arena) : bytes, wants_fields, arena);
  } catch (const SchemaUnavailable&) {
    throw;
  } catch (Error& error) {
    error.message = concat("in the message's key: ", error.message);
    if (error.hint.empty()) error.hint = R"(Check the option "key_format".)";
    throw;
  }
}

Value KeyReader::parse(std::string_view bytes, bool wants_fields, Arena& arena) {
  if (!options_.key_format && trim(bytes).starts_with('{')) {
    try {
      return parse_wrapped_json(bytes, arena);
    } catch (const Error&) {
      if (wants_fields) throw;
    }
  }
  switch (options_.key_format.value_or(KeyFormat::Text)) {
    case KeyFormat::Json: return parse_wrapped_json(bytes, arena);
    case KeyFormat::Csv: return parse_csv(bytes, arena);
    case KeyFormat::Raw: return Value::bytes(bytes);
    case KeyFormat::Int: return big_endian<int32_t>(bytes, arena);
    case KeyFormat::Long: return big_endian<int64_t>(bytes, arena);
    case KeyFormat::Avro:
    case KeyFormat::Protobuf:
    case KeyFormat::Text: break;
  }
  return Value::untyped(bytes);
}

Value KeyReader::parse_wrapped_json(std::string_view text, Arena& arena) {
  if (!text.starts_with('{') || !options_.unwrap) return parse_json(text, arena);
  if (const std::optional<Value> payload = connect_.unwrap_known(text, arena)) return *payload;
  const std::span<const Value> objects = parse_json_objects(text, arena);
  // Several objects are no key, and parsing them as one says so.
  const Value key = objects.size() == 1 ? objects.front() : parse_json(text, arena);
  TextAllowance allowance(text.size());
  return connect_.unwrap(key, arena, allowance, text).value_or(key);
}

Value KeyReader::parse_csv(std::string_view line, Arena& arena) {
  const CsvReader::Result result = csv_reader_.read(line, arena);
  if (result.misplaced_quote != nullptr || result.unclosed_quote != nullptr || result.lines.size() != 1) {
    throw Error(sqlstate::invalid_csv, concat(in_quotes(line), " is not one line of CSV"));
  }
  const std::span<Field> fields = result.lines.front().fields;
  if (!csv_names_.empty() && fields.size() != csv_names_.size()) {
    throw Error(sqlstate::invalid_csv,
                concat("expected ", csv_names_.size(), " CSV fields, not ", fields.size()))
        .with_detail(concat("The fields should be ", in_quotes(join(csv_names_, ", ")), "."))
        .with_hint(R"(Check the options "key", "key_format" and "delimiter".)");
  }
  for (size_t i = 0; i < fields.size(); ++i) {
    fields[i].name = csv_names_.empty() ? arena.copy(concat("column_", i + 1)) : csv_names_[i];
  }
  return Value::record(fields);
}

}  // namespace kafka_stream
