#include "catalog/events.h"

#include "base/text.h"
#include "catalog/query.h"

namespace kafka_stream::catalog {

std::string move_as_json(const kafka::Partition& partition, int64_t from_offset, int64_t to_offset) {
  return concat(R"({"topic":")", partition.topic, R"(","partition":)", partition.number, R"(,"from_offset":)",
                from_offset, R"(,"to_offset":)", to_offset, "}");
}

void record_event(const std::string& stream, std::string_view kind, const std::string& message,
                  const std::optional<std::string>& detail, const std::optional<pg::Uuid>& reset_id) {
  query(R"(
      WITH expired AS (
          DELETE FROM kafka_stream.events WHERE id = ANY (ARRAY(
              SELECT id FROM kafka_stream.events WHERE stream = $1 AND kind = $2 ORDER BY id DESC OFFSET 199)))
      INSERT INTO kafka_stream.events (stream, kind, message, detail, reset_id)
      VALUES ($1, $2, $3, $4::jsonb, $5))",
        stream, kind, pg::LossyText{message}, detail, reset_id);
}

}  // namespace kafka_stream::catalog
