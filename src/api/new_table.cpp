#include "api/new_table.h"

#include <algorithm>

#include "api/definition.h"
#include "api/study.h"
#include "base/json_output.h"
#include "base/members.h"
#include "base/text.h"
#include "format/json.h"
#include "infer/names.h"
#include "infer/table_plan.h"
#include "load/target.h"
#include "pg/encoding.h"
#include "pg/spi.h"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_type_d.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
}

namespace kafka_stream {
namespace {

using catalog::Stream;
using std::string;

// The catalog is no place for messages.
void forget_samples(Stream& stream) {
  stream.options = catalog::merge_options(stream.options, R"({"samples": null})");
}

void set_key(Stream& stream, const std::vector<string>& key) {
  std::vector<string> quoted(key.size());
  std::transform(key.begin(), key.end(), quoted.begin(), quote_for_database);
  stream.options = catalog::merge_options(stream.options, concat(R"({"key": [)", join(quoted, ","), "]}"));
}

// A partitioned table's key includes its time, though the call need not say so.
void add_time_to_key(Stream& stream) {
  Options options = stream.spec().options;
  std::vector<string>& key = options.key;
  if (key.empty() || !options.partition_interval || !options.time_column) return;
  if (std::find(key.begin(), key.end(), *options.time_column) != key.end()) return;
  key.push_back(*options.time_column);
  set_key(stream, key);
}

string name_for_creation(const string& name) {
  const RangeVar* parsed = parse_relation_name(name);
  return pg::from_server(pg::call([&] {
    return quote_qualified_identifier(get_namespace_name(RangeVarGetCreationNamespace(parsed)),
                                      parsed->relname);
  }));
}

void create_table(Stream& stream, const string& name, const Study& study) {
  const std::vector<PlannedColumn> columns = plan_columns(study.spec(), study.findings());
  if (std::all_of(columns.begin(), columns.end(),
                  [](const PlannedColumn& each) { return each.entry.unmapped; })) {
    throw Error(sqlstate::wrong_state, "cannot infer columns, as the messages have no fields")
        .with_hint(R"(Give examples in the option "samples".)");
  }
  const string table = name_for_creation(name);
  const string definition = table_definition(
      table, columns, plan_key(study.spec(), study.findings(), columns), study.spec().options);
  pg::with_spi([&] { pg::execute_without_result(pg::prepare(definition, {})); });
  stream.target = resolve_target(table);
  stream.options = catalog::merge_options(stream.options, study.recognised_options());
  stream.mapping.clear();
  for (const PlannedColumn& column : columns) stream.mapping.push_back(column.entry);
  study.rehearse(stream);
  Error notice("00000", concat("created table ", table, ":\n", definition, ';'));
  if (study.recognised_options() != "{}")
    notice.detail = concat("The stream has the options ", study.recognised_options(), ".");
  pg::report(NOTICE, notice);
}

// The table may be left from an earlier run of the same call, with columns that no name would match.
void map_existing_table(Stream& stream, const Study& study) {
  const TargetTable table = describe_target(stream.target);
  const auto find_column = [&](const string& name) {
    return std::find_if(table.columns.begin(), table.columns.end(), [&](const TargetTable::Column& column) {
      return column.name == name && !column.dropped && !column.generated;
    });
  };
  bool has_inferred_column = false;
  for (auto& [entry, type] : plan_columns(study.spec(), study.findings())) {
    const auto column = find_column(entry.column);
    if (column == table.columns.end() && !entry.unmapped) continue;
    if (column != table.columns.end()) {
      has_inferred_column = true;
      entry.type_inferred = entry.type_inferred &&
                            type == pg::from_server(pg::call([&] { return format_type_be(column->type); }));
      if (entry.unit_inferred && column->type != TIMESTAMPTZOID && column->type != TIMESTAMPOID) {
        entry.unit = TimeUnit::None;
        entry.unit_inferred = false;
      }
    }
    stream.entry_for(entry.column) = entry;
  }
  string recognised = study.recognised_options();
  if (!has_inferred_column) recognised = catalog::merge_options(recognised, R"({"csv_columns": null})");
  stream.options = catalog::merge_options(stream.options, recognised);
}

}  // namespace

void provide_table(Stream& stream, const string& name, bool may_connect) {
  const Study study(stream, may_connect);
  if (!OidIsValid(stream.target)) {
    create_table(stream, name, study);
  } else {
    pg::report(NOTICE, concat("table ", pg::relation_name(stream.target), " already exists, and is kept"));
    if (study.has_findings()) map_existing_table(stream, study);
  }
  add_time_to_key(stream);
  forget_samples(stream);
}

void keep_inferred(const Stream& before, Stream& stream) {
  add_time_to_key(stream);
  forget_samples(stream);
  if (stream.format != before.format) return;
  for (const MappingEntry& old_entry : before.mapping) {
    const auto given =
        std::find_if(stream.mapping.begin(), stream.mapping.end(),
                     [&](const MappingEntry& entry) { return entry.column == old_entry.column; });
    if (given == stream.mapping.end()) {
      if (old_entry.source) stream.mapping.push_back(old_entry);
    } else if (given->unmapped) {
      if (old_entry.unmapped) given->type = old_entry.type;
    } else if (!given->source && !given->expr) {
      given->source = old_entry.source;
    }
  }
  if (stream.format != Format::Csv) return;
  Arena arena;
  const Value old_options = parse_json(before.options, arena);
  const Value given = parse_json(stream.options, arena);
  std::vector<Field> kept;
  for (const char* option :
       {"delimiter", "null", "header", "csv_columns", "skip_title", "decimal_separator"}) {
    if (member(given, option).is_null()) kept.push_back({option, member(old_options, option)});
  }
  string json;
  append_json(Value::record(kept), json);
  stream.options = catalog::merge_options(stream.options, json);
}

}  // namespace kafka_stream
