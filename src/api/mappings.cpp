// kafka_mapping_set and kafka_mapping_drop.

#include "api/definition.h"

#include <algorithm>

#include "base/arena.h"
#include "base/text.h"
#include "catalog/events.h"
#include "catalog/known_fields.h"
#include "mapping/source.h"
#include "pg/encoding.h"
#include "pg/function_call.h"
#include "pg/spi.h"
#include "rows/search_path.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace kafka_stream {
namespace {

using catalog::Stream;
using std::string;

enum Argument {
  name_argument,
  column_argument,
  source_argument,
  unit_argument,
  scale_argument,
  type_argument,
  expr_argument
};

// Goes by way of the JSON form, so that an entry is checked alike however it is given.
MappingEntry read_given(const pg::Arguments& arguments, const string& column) {
  Arena arena;
  std::vector<Field> keys;
  const auto add = [&](std::string_view key, const auto& given) {
    if (given) keys.push_back({key, Value::string(arena.copy(concat(*given)))});
  };
  add("source", arguments.optional<string>(source_argument));
  add("unit", arguments.optional<string>(unit_argument));
  add("scale", arguments.optional<int32_t>(scale_argument));
  add("type", arguments.optional<string>(type_argument));
  add("expr", arguments.optional<string>(expr_argument));
  return parse_mapping_entry(column, keys.empty() ? Value() : Value::record(keys));
}

// A CSV line has exactly one field for each stored position, so a source beyond them lengthens it for as long
// as that source lasts.
void fit_csv_positions(Stream& stream) {
  constexpr size_t most_positions = 10'000;
  std::vector<string>& positions = stream.csv_positions;
  if (positions.empty()) return;
  const auto added_name = [](size_t position) { return concat("$[", position, "]"); };
  while (!positions.empty() && positions.back() == added_name(positions.size() - 1)) positions.pop_back();
  for (const MappingEntry& entry : stream.mapping) {
    const Source source = parse_source(entry.source.value_or("$"));
    if (source.origin != Origin::Record || source.path.size() != 1 || entry.type_inferred) continue;
    const PathStep& step = source.path.front();
    if (step.kind != PathStep::Kind::Index || step.index >= most_positions) continue;
    while (positions.size() <= step.index) positions.push_back(added_name(positions.size()));
  }
}

// `before` is the changed column's entry as it was.
void finish(Stream& stream, const MappingEntry& before) {
  const string& column = before.column;
  catalog::retire_field(stream.name, before);
  fit_csv_positions(stream);
  check_and_complete(stream);
  save_change(stream);
  catalog::record_event(stream.name, "alter",
                        concat("mapping of ", in_quotes(column), " altered by ", pg::role_name(GetUserId())));
}

bool has_column(const Stream& stream, const string& column) {
  const string name = pg::to_server(column);
  return pg::call([&] { return get_attnum(stream.target, name.c_str()); }) > 0;
}

Datum set(FunctionCallInfo fcinfo) {
  const pg::Arguments arguments(fcinfo);
  const auto column = arguments.required<string>(column_argument, "column_name");
  MappingEntry given = read_given(arguments, column);
  if (given.expr || given.type) given.search_path = current_search_path();
  Stream stream = catalog::lock_own_stream(arguments.required<string>(name_argument, "name"));
  const MappingEntry before = stream.entry_for(column);
  stream.entry_for(column).merge(given);
  finish(stream, before);
  return 0;
}

Datum drop(FunctionCallInfo fcinfo) {
  const pg::Arguments arguments(fcinfo);
  const auto column = arguments.required<string>(column_argument, "column_name");
  Stream stream = catalog::lock_own_stream(arguments.required<string>(name_argument, "name"));
  const MappingEntry before = Stream(stream).entry_for(column);
  if (has_column(stream, column)) {
    stream.entry_for(column).clear();
  } else if (std::erase_if(stream.mapping,
                           [&](const MappingEntry& entry) { return entry.column == column; }) == 0) {
    throw Error(sqlstate::undefined_column, concat("stream ", in_quotes(stream.name),
                                                   " has no column or helper field ", in_quotes(column)));
  }
  finish(stream, before);
  return 0;
}

}  // namespace
}  // namespace kafka_stream

KAFKA_STREAM_SQL_FUNCTION(kafka_mapping_set, kafka_stream::set)
KAFKA_STREAM_SQL_FUNCTION(kafka_mapping_drop, kafka_stream::drop)
