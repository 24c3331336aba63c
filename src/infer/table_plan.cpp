#include "infer/table_plan.h"

#include "pg/spi.h"

#include <algorithm>

#include "base/text.h"
#include "mapping/field_matcher.h"
#include "pg/encoding.h"

extern "C" {
#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/plancache.h"
}

namespace kafka_stream {
namespace {

using std::string;
using Columns = std::vector<PlannedColumn>;

string folded(std::string_view name) {
  string result;
  fold_name(name, result);
  return result;
}

string spell_type(Oid type, int32 typmod) {
  return pg::from_server(pg::call([&] { return format_type_with_typemod(type, typmod); }));
}

// Only what the server has read as a type gets into a statement.
string checked_type(const string& given) {
  const string text = pg::to_server(given);
  Oid type = InvalidOid;
  int32 typmod = -1;
  pg::call([&] { parseTypeString(text.c_str(), &type, &typmod, {}); });
  return typmod < 0 ? pg::from_server(pg::call([&] { return format_type_be(type); }))
                    : spell_type(type, typmod);
}

// The query is only parsed. The expression is checked in full with the rest of the stream.
string type_of_expression(const string& expression, const Columns& columns) {
  std::vector<string> inputs;
  for (const auto& [entry, type] : columns) {
    if (!type.empty()) inputs.push_back(concat("NULL::", type, " AS ", pg::quote_name(entry.column)));
  }
  string type;
  pg::with_spi([&] {
    SPIPlanPtr plan =
        pg::prepare(concat("SELECT (", expression, "\n) FROM (SELECT ", join(inputs, ", "), ") mapped"), {});
    const List* queries = SPI_plan_get_plan_sources(plan);
    TupleDesc result =
        list_length(queries) == 1 ? static_cast<CachedPlanSource*>(linitial(queries))->resultDesc : nullptr;
    if (result == nullptr || result->natts != 1)
      throw Error(sqlstate::invalid_parameter, concat(in_quotes(expression), " is not one expression"));
    type = spell_type(TupleDescAttr(result, 0)->atttypid, TupleDescAttr(result, 0)->atttypmod);
  });
  return type;
}

// For an entry with no source: that of the column of its name, or else of the field or the object.
std::optional<string> source_named(const string& name, const std::vector<InferredColumn>& inferred) {
  for (const InferredColumn& column : inferred) {
    if (column.name == name) return column.source;
  }
  const string wanted = folded(name);
  for (const InferredColumn& column : inferred) {
    string joined;
    for (auto step = column.path.begin(); step != column.path.end(); ++step) {
      joined += folded(step->name);
      if (joined == wanted) return spell_source({column.path.begin(), step + 1});
    }
  }
  return std::nullopt;
}

Path record_path(const MappingEntry& entry) {
  Source source = entry.source ? parse_source(*entry.source) : Source();
  return source.origin == Origin::Record ? std::move(source.path) : Path();
}

ColumnsWanted besides(const std::vector<MappingEntry>& entries) {
  ColumnsWanted wanted;
  std::vector<Path> paths;
  for (const MappingEntry& entry : entries) {
    if (!entry.source && !entry.expr) continue;
    wanted.taken_names.push_back(entry.column);
    paths.push_back(record_path(entry));
  }
  wanted.is_mapped = [paths](const Path& path) {
    return std::find(paths.begin(), paths.end(), path) != paths.end();
  };
  return wanted;
}

PlannedColumn from_entry(MappingEntry entry, const Findings& findings) {
  if (entry.expr || entry.unmapped) {
    string type = entry.type ? checked_type(*entry.type) : entry.unmapped ? "text" : "";
    return {std::move(entry), std::move(type)};
  }
  const InferredColumn inferred = findings.column_for(
      entry.source.value_or(spell_source({{PathStep::Kind::Name, entry.column}})), entry.column);
  string type = inferred.type;
  if (entry.type) {
    type = checked_type(*entry.type);
  } else if (entry.scale) {
    type = "numeric";
  } else if (entry.unit != TimeUnit::None && !type.starts_with("time") && type != "date" &&
             type != "interval") {
    type = concat(entry.unit == TimeUnit::Days ? "date" : "timestamp with time zone",
                  type.ends_with(']') ? "[]" : "");
  }
  entry.type_inferred = !entry.type;
  if (entry.unit == TimeUnit::None && inferred.unit != TimeUnit::None && type.starts_with("timestamp")) {
    entry.unit = inferred.unit;
    entry.unit_inferred = true;
  }
  return {std::move(entry), std::move(type)};
}

// Columns are in the order of their fields, and those that have none come last.
void sort_by_field(Columns& columns, const std::vector<InferredColumn>& fields) {
  std::map<string, size_t> places;
  for (const PlannedColumn& column : columns) {
    const Path path = record_path(column.entry);
    if (path.size() == 1 && path.front().kind == PathStep::Kind::Index) {
      places[column.entry.column] = path.front().index;
      continue;
    }
    const auto shares_start = [&](const InferredColumn& field) {
      const auto length = static_cast<ptrdiff_t>(std::min(path.size(), field.path.size()));
      return length > 0 ? std::equal(path.begin(), path.begin() + length, field.path.begin())
                        : field.source == column.entry.source;
    };
    places[column.entry.column] = std::find_if(fields.begin(), fields.end(), shares_start) - fields.begin();
  }
  std::stable_sort(columns.begin(), columns.end(),
                   [&](const PlannedColumn& left, const PlannedColumn& right) {
                     return places[left.entry.column] < places[right.entry.column];
                   });
}

void check_is_column(const string& name, std::string_view option, const Columns& columns) {
  std::vector<std::string_view> names;
  for (const PlannedColumn& column : columns) {
    if (column.entry.unmapped) continue;
    if (column.entry.column == name) return;
    names.push_back(column.entry.column);
  }
  throw Error(sqlstate::undefined_column, concat("column ", in_quotes(name), " of option ", in_quotes(option),
                                                 " is not among those of the new table"))
      .with_hint(
          concat("Did you mean ", in_quotes(nearest(name, names)), "? kafka_infer shows the columns."));
}

std::vector<string> key_of_messages(const Findings& findings, const Columns& columns) {
  std::vector<string> key;
  for (const string& field : findings.key_fields()) {
    const Path path{{PathStep::Kind::Name, field}};
    const auto found = std::find_if(columns.begin(), columns.end(), [&](const PlannedColumn& column) {
      return !column.entry.unmapped && record_path(column.entry) == path;
    });
    if (found == columns.end()) return {};
    key.push_back(found->entry.column);
  }
  return key;
}

}  // namespace

Columns plan_columns(const StreamSpec& spec, const Findings& findings) {
  std::vector<MappingEntry> entries = spec.mapping;
  const std::vector<InferredColumn> named = findings.columns(besides(entries));
  for (MappingEntry& entry : entries) {
    if (!entry.source && !entry.expr) entry.source = source_named(entry.column, named);
  }
  Columns columns;
  for (const InferredColumn& column : findings.columns(besides(entries))) {
    const auto takes_it = [&](const MappingEntry& entry) { return entry.source == column.source; };
    if (std::none_of(entries.begin(), entries.end(), takes_it))
      columns.push_back({column.entry(), column.type});
  }
  for (const MappingEntry& entry : entries) columns.push_back(from_entry(entry, findings));
  if (!entries.empty()) sort_by_field(columns, findings.columns());
  for (PlannedColumn& column : columns) {
    MappingEntry& entry = column.entry;
    if (entry.expr && column.type.empty()) column.type = type_of_expression(*entry.expr, columns);
    if (entry.unmapped) {
      // With no column, only a helper field can keep the entry.
      entry.source.reset();
      entry.type = column.type;
    }
  }
  return columns;
}

std::vector<string> plan_key(const StreamSpec& spec, const Findings& findings, const Columns& columns) {
  const Options& options = spec.options;
  std::vector<string> key = options.key;
  if (key.empty() && (spec.mode != Mode::Insert || options.deletes())) {
    key = key_of_messages(findings, columns);
    if (key.empty()) {
      throw Error(sqlstate::invalid_parameter, "the new table needs a key, and the messages' keys name none")
          .with_hint(R"(Set the option "key" to the columns that identify a row.)");
    }
  }
  for (const string& name : key) check_is_column(name, "key", columns);
  if (options.time_column) check_is_column(*options.time_column, "time_column", columns);
  if (!options.partition_interval) return key;
  if (!options.time_column) {
    throw Error(sqlstate::invalid_parameter,
                R"(option "partition_interval" needs "time_column" for a new table)")
        .with_hint("Name the column by whose time the table is to be partitioned.");
  }
  if (!key.empty() && std::find(key.begin(), key.end(), *options.time_column) == key.end())
    key.push_back(*options.time_column);
  return key;
}

string table_definition(const string& table, const Columns& columns, const std::vector<string>& key,
                        const Options& options) {
  const std::optional<string> time = options.partition_interval ? options.time_column : std::nullopt;
  std::vector<string> lines;
  for (const auto& [entry, type] : columns) {
    if (entry.unmapped) continue;
    if (pg::to_server(entry.column).size() >= NAMEDATALEN) {
      throw Error(sqlstate::invalid_parameter,
                  concat("column name ", in_quotes(entry.column), " is too long"))
          .with_hint(concat("A name has at most ", NAMEDATALEN - 1, " bytes."));
    }
    lines.push_back(concat(pg::quote_name(entry.column), ' ', type, entry.column == time ? " NOT NULL" : ""));
  }
  std::vector<string> quoted_key(key.size());
  std::transform(key.begin(), key.end(), quoted_key.begin(), pg::quote_name);
  if (!key.empty()) lines.push_back(concat("PRIMARY KEY (", join(quoted_key, ", "), ')'));
  return concat("CREATE TABLE ", table, " (\n    ", join(lines, ",\n    "), "\n)",
                time ? concat(" PARTITION BY RANGE (", pg::quote_name(*time), ')') : "");
}

}  // namespace kafka_stream
