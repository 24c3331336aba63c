#include "catalog/message_columns.h"

#include "base/arena.h"
#include "base/json_output.h"
#include "pg/encoding.h"

namespace kafka_stream::catalog {

std::optional<pg::Bytea> as_bytea(std::optional<std::string_view> bytes) {
  return bytes ? std::optional(pg::Bytea{*bytes}) : std::nullopt;
}

std::optional<pg::Timestamp> time_of(const Message& message) {
  return message.timestamp_ms ? std::optional(pg::Timestamp::from_unix_millis(*message.timestamp_ms))
                              : std::nullopt;
}

// For people and SQL. A repeated name shows its last value, and bytes that are not text are escaped.
std::optional<pg::Jsonb> readable_headers(std::span<const Header> headers) {
  if (headers.empty()) return std::nullopt;
  Arena arena;
  const auto printable = [&](std::string_view bytes) {
    return arena.copy(pg::from_server(pg::to_server_lossy(bytes)));
  };
  std::vector<Field> fields;
  for (const Header& header : headers) {
    fields.push_back(
        {printable(header.name), header.value ? Value::string(printable(*header.value)) : Value()});
  }
  pg::Jsonb json;
  append_json(Value::record(fields), json.text);
  return json;
}

}  // namespace kafka_stream::catalog
