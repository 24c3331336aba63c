#include "catalog/events.h"

#include "catalog/query.h"

namespace kafka_stream::catalog {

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
