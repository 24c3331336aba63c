#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/options.h"
#include "base/value.h"

namespace kafka_stream {

enum class Format { Json, Csv, Avro, Protobuf, Raw };
enum class Mode { Insert, Upsert, Deduplicate, Ignore };
// Which of a stream's messages come in the order that they were written in.
enum class MessageOrder { Total, ByTopic, ByPartition };

// How one column gets its value. A column with no entry takes the field of its own name.
struct MappingEntry {
  std::string column;
  // The name that fields are matched against. It stays the same when the column is renamed.
  std::string field_name;
  bool unmapped = false;
  std::optional<std::string> source;
  TimeUnit unit = TimeUnit::None;
  bool unit_inferred = false;  // Fixed by the first plausible value, and not by the user.
  std::optional<int> scale;
  std::optional<std::string> type;
  bool type_inferred = false;  // Inference chose the column's type, and not the user.
  std::optional<std::string> expr;
  std::string search_path;  // For `type` and `expr`; empty for the spec's.

  bool operator==(const MappingEntry&) const = default;

  // Takes what `given` sets, and loses what cannot go with that.
  void merge(const MappingEntry& given);
  // Leaves only the names.
  void clear();
};

// Everything that decides how messages become rows. It holds no OIDs, so it needs no stream or table.
struct StreamSpec {
  Format format = Format::Json;
  Mode mode = Mode::Insert;
  Options options;
  std::vector<MappingEntry> mapping;
  // The field names of CSV that names none itself, as fixed when the stream was made.
  std::vector<std::string> positions;
  // For triggers, defaults and constraints; empty to keep the session's.
  std::string search_path;
  // Those of the calls that set these options; empty for `search_path`.
  std::string filter_search_path;
  std::string then_search_path;
  MessageOrder order = MessageOrder::Total;  // It matters only under an envelope.

  // For `on_new_field`: the fields whose columns were dropped or unmapped, and how many it has added.
  std::vector<std::string> retired_names;
  std::vector<std::string> retired_sources;
  size_t added_columns = 0;
};

Format parse_format(std::string_view name);
Mode parse_mode(std::string_view name);
TimeUnit parse_unit(std::string_view name);
std::string_view name_of(Format format);
std::string_view name_of(Mode mode);
std::string_view name_of(TimeUnit unit);

// Checks the shape of a user's `mapping`. Its columns, sources and SQL are checked by RowBuilder.
std::vector<MappingEntry> parse_mapping(const Value& mapping);
MappingEntry parse_mapping_entry(std::string_view column, const Value& entry);

}  // namespace kafka_stream
