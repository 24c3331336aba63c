#include "format/frame.h"

#include <algorithm>

#include "base/hex.h"
#include "base/text.h"

namespace kafka_stream {
namespace {

constexpr size_t number_prefix_length = 5;
constexpr size_t guid_prefix_length = 17;

// 0 if the bytes do not start with a whole id.
size_t prefix_length(std::string_view bytes) {
  if (bytes.starts_with('\0') && bytes.size() >= number_prefix_length) return number_prefix_length;
  return bytes.starts_with('\1') && bytes.size() >= guid_prefix_length ? guid_prefix_length : 0;
}

Error bad_indexes() {
  return Error(sqlstate::invalid_binary, "the Protobuf message indexes after the schema id are malformed")
      .with_hint("Have the producer use Confluent's Protobuf serializer, which writes them.");
}

// Each is a zigzag varint that is not negative.
int32_t take_index(std::string_view& bytes) {
  constexpr size_t longest = 4;
  uint32_t bits = 0;
  for (size_t i = 0; i < std::min(bytes.size(), longest); ++i) {
    const auto byte = static_cast<uint8_t>(bytes[i]);
    bits |= (byte & 0x7FU) << (7 * i);
    if (byte >= 0x80) continue;
    if (bits % 2 != 0) break;
    bytes.remove_prefix(i + 1);
    return static_cast<int32_t>(bits / 2);
  }
  throw bad_indexes();
}

}  // namespace

SchemaId Frame::id() const {
  SchemaId id;
  for (size_t i = 1; i < id_bytes.size(); ++i) {
    const auto byte = static_cast<uint8_t>(id_bytes[i]);
    if (id_bytes.size() == number_prefix_length) {
      id.number = static_cast<int32_t>(static_cast<uint32_t>(id.number) << 8 | byte);
      continue;
    }
    if (i == 5 || i == 7 || i == 9 || i == 11) id.guid += '-';
    append_hex(byte, id.guid);
  }
  return id;
}

void Frame::take_indexes(std::vector<int32_t>& indexes) {
  std::string_view& bytes = rest_of_header ? *rest_of_header : datum;
  const int32_t count = rest_of_header && bytes.empty() ? 0 : take_index(bytes);
  if (count > max_nesting_depth) throw bad_indexes();
  // A count of zero is short for the first message type.
  indexes.assign(std::max(count, 1), 0);
  for (int32_t i = 0; i < count; ++i) indexes[i] = take_index(bytes);
}

std::optional<Frame> find_frame(const Message& message, bool is_key) {
  const std::string_view bytes = (is_key ? message.key : message.value).value_or("");
  const std::string_view name = is_key ? "__key_schema_id" : "__value_schema_id";
  const auto header = std::find_if(message.headers.rbegin(), message.headers.rend(),
                                   [&](const Header& each) { return each.name == name; });
  if (header != message.headers.rend() && header->value) {
    const std::string_view given = *header->value;
    const size_t length = prefix_length(given);
    if (length > 0) return Frame{given.substr(0, length), given.substr(length), bytes};
    throw Error(sqlstate::invalid_binary, concat("header ", in_quotes(name), " holds no schema id"));
  }
  const size_t length = prefix_length(bytes);
  if (length == 0) return std::nullopt;
  return Frame{bytes.substr(0, length), std::nullopt, bytes.substr(length)};
}

Error not_framed(std::string_view bytes) {
  if (bytes.empty() || bytes.starts_with('\0') || bytes.starts_with('\1')) {
    return {sqlstate::invalid_binary,
            concat("its ", bytes.size(), " bytes are shorter than the header that holds a schema id")};
  }
  Error error(sqlstate::invalid_binary, "it does not start with Confluent's magic byte and a schema id");
  error.detail = concat("It starts with ", in_quotes(clip(bytes, 30)), ".");
  if (bytes.starts_with("Obj\1")) {
    error.hint = "It is an Avro container file. Have the producer send each record as a message.";
  } else if (bytes.starts_with("\xC3\1")) {
    error.hint = "It is in Avro's single-object encoding. Have the producer use Confluent's serializer.";
  } else if (trim(bytes).starts_with('{') || trim(bytes).starts_with('[')) {
    error.hint = R"(If it is JSON, use the format "json".)";
  } else {
    error.hint =
        R"(Check the format. Avro that was written with no registry needs the option "avro_schema".)";
  }
  return error;
}

std::string_view without_json_prefix(std::string_view bytes) {
  const std::string_view rest = bytes.substr(prefix_length(bytes));
  // UTF-16 can start with a zero byte too, but JSON after a prefix has none.
  const bool is_json = rest.size() < bytes.size() && rest.size() > 1 && rest[1] != '\0' &&
                       (rest.starts_with('{') || rest.starts_with('[') || rest.starts_with('"'));
  return is_json ? rest : bytes;
}

}  // namespace kafka_stream
