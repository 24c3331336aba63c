#include "catalog/known_fields.h"

#include "catalog/query.h"

namespace kafka_stream::catalog {
namespace {

using std::string;

constexpr std::string_view added = "added";
constexpr std::string_view retired_name = "retired name";
constexpr std::string_view retired_source = "retired source";

std::vector<string> recall(const string& stream, std::string_view kind) {
  return query("SELECT ARRAY(SELECT field FROM kafka_stream.known_fields WHERE stream = $1 AND kind = $2)",
               stream, kind)
      .front()
      .next<std::vector<string>>();
}

void remember(const string& stream, std::string_view kind, const string& field) {
  query(R"(
      INSERT INTO kafka_stream.known_fields SELECT $1, $2, $3
      WHERE $2 = 'added' OR NOT EXISTS (
          SELECT FROM kafka_stream.known_fields WHERE stream = $1 AND kind = $2 AND field = $3))",
        stream, kind, field);
}

}  // namespace

void read_known_fields(const string& stream, StreamSpec& spec) {
  if (spec.options.on_new_field == OnNewField::Ignore) return;
  spec.retired_names = recall(stream, retired_name);
  spec.retired_sources = recall(stream, retired_source);
  spec.added_columns = recall(stream, added).size();
  if (spec.added_columns == 0) return;
  if (std::optional<Stream> stored = find_stream(stream)) spec.mapping = std::move(stored->mapping);
}

void retire_field(const string& stream, const MappingEntry& entry) {
  if (entry.source) return remember(stream, retired_source, *entry.source);
  remember(stream, retired_name, entry.field_name);
  remember(stream, retired_name, entry.column);
}

void save_added_column(const string& stream, const MappingEntry& entry) {
  const auto unit = entry.unit == TimeUnit::None ? std::nullopt : std::optional(name_of(entry.unit));
  query(R"(
      INSERT INTO kafka_stream.mappings
          (stream, column_name, field_name, unmapped, source, unit, unit_inferred, type_inferred)
      VALUES ($1, $2, $2, false, $3, $4, $5, true)
      ON CONFLICT (stream, column_name) DO UPDATE SET source = $3, type_inferred = true)",
        stream, entry.column, entry.source, unit, entry.unit_inferred);
  remember(stream, added, entry.source.value_or(""));
}

std::optional<string> column_of_other_stream(const Stream& stream, const string& source) {
  std::vector<Record> records = query(R"(
      SELECT other.column_name
      FROM kafka_stream.mappings AS other JOIN kafka_stream.streams AS s ON s.name = other.stream
      WHERE s.target = $2 AND s.name <> $1 AND other.source = $3 AND other.type_inferred AND NOT EXISTS (
          SELECT FROM kafka_stream.mappings
          WHERE stream = $1 AND column_name = other.column_name
            AND (unmapped OR source IS NOT NULL OR expr IS NOT NULL))
      ORDER BY s.name LIMIT 1)",
                                      stream.name, stream.target, source);
  return records.empty() ? std::nullopt : records.front().next_optional<string>();
}

}  // namespace kafka_stream::catalog
