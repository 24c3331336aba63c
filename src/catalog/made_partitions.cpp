#include "catalog/made_partitions.h"

#include "catalog/query.h"

namespace kafka_stream::catalog {

void record_made_partition(const std::string& stream, Oid partition) {
  query(R"(
      INSERT INTO kafka_stream.made_partitions (partition, stream) VALUES ($1, $2)
      ON CONFLICT (partition) DO UPDATE SET stream = $2, made_at = DEFAULT)",
        partition, stream);
}

std::vector<Oid> made_partitions_among(const std::string& stream, const std::vector<Oid>& candidates) {
  return query(R"(
      SELECT ARRAY(
          SELECT partition::oid
          FROM unnest($2) WITH ORDINALITY AS candidate (id, place)
          JOIN kafka_stream.made_partitions ON partition = id::regclass
          JOIN pg_inherits ON inhrelid = id
          WHERE stream = $1 AND NOT inhdetachpending ORDER BY place))",
               stream, candidates)
      .front()
      .next<std::vector<Oid>>();
}

int64_t partitions_made_in_transaction(const std::string& stream) {
  return query("SELECT count(*) FROM kafka_stream.made_partitions WHERE stream = $1 AND made_at = now()",
               stream)
      .front()
      .next<int64_t>();
}

void forget_dropped_partitions() {
  query(R"(
      DELETE FROM kafka_stream.made_partitions WHERE partition = ANY (ARRAY(
          SELECT objid::regclass FROM pg_event_trigger_dropped_objects()
          WHERE classid = 'pg_class'::regclass AND objsubid = 0)))");
}

void forget_detached_partitions() {
  query(R"(
      DELETE FROM kafka_stream.made_partitions
      WHERE NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = partition::oid))");
}

}  // namespace kafka_stream::catalog
