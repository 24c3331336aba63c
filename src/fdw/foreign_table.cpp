#include "fdw/foreign_table.h"

#include <algorithm>
#include <array>

#include "base/option_names.h"
#include "base/setting.h"
#include "format/json.h"
#include "kafka/survey.h"
#include "mapping/source.h"
#include "pg/encoding.h"
#include "pg/guard.h"
#include "rows/row_builder.h"

extern "C" {
#include "access/relation.h"
#include "executor/executor.h"
#include "foreign/foreign.h"
#include "nodes/pathnodes.h"
#include "parser/parse_relation.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
}

namespace kafka_stream::fdw {
namespace {

using Names = std::vector<std::string_view>;

template <typename List>
bool has(const List& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

void check_name(std::string_view name) {
  Names known = option_names(OptionScope::Messages);
  known.insert(known.end(), {"topic", "format", "subject", "key", "on_error"});
  if (has(known, name)) return;
  if (!has(option_names(OptionScope::Streams), name)) throw unknown_name("option", name, known);
  throw Error(sqlstate::invalid_parameter,
              concat("option ", in_quotes(name), " is for streams, and not for foreign tables"));
}

// Names between commas, or a JSON array for those that have commas of their own.
Value read_list(std::string_view text, Arena& arena) {
  if (trim(text).starts_with('[')) return parse_json(text, arena);
  const Names names = split(text, ',');
  auto* items = arena.allocate_array<Value>(names.size());
  for (size_t i = 0; i < names.size(); ++i) std::construct_at(items + i, Value::string(names[i]));
  return Value::array({items, names.size()});
}

std::string read_topic(const Setting& setting) {
  const std::vector<std::string> topics = kafka::parse_topics(setting.text());
  if (topics.size() != 1) throw setting.invalid("the name of one topic");
  return topics.front();
}

TopicTable read_table_options(const kafka::Properties& options) {
  constexpr std::array<std::string_view, 2> error_choices{"error", "skip"};
  TopicTable table;
  Arena arena;
  std::vector<Field> shared;
  for (const auto& [name, text] : options) {
    check_name(name);
    const Value value = name == "key" || name == "csv_columns" ? read_list(text, arena) : Value::string(text);
    const Setting setting(concat("option ", in_quotes(name)), value);
    if (name == "topic") {
      table.topic = read_topic(setting);
    } else if (name == "format") {
      table.spec.format = parse_format(text);
    } else if (name == "subject") {
      table.subject = trim(text);
      if (table.subject.empty()) throw setting.invalid("a name that is not empty");
    } else if (name == "on_error") {
      table.skips_bad_messages = setting.choice(error_choices) == 1;
    } else {
      shared.push_back({name, value});
    }
  }
  if (table.topic.empty())
    throw Error(sqlstate::invalid_parameter, R"(a foreign table needs the option "topic")");
  if (table.subject.empty()) table.subject = concat(table.topic, "-value");
  table.spec.options = parse_options(Value::record(shared));
  table.key = table.spec.options.key;
  if (has(table.key, "")) throw Error(sqlstate::invalid_parameter, R"(option "key" has an empty name)");
  return table;
}

MappingEntry read_column_options(std::string_view column, const kafka::Properties& options) {
  const Names known{"source", "unit", "scale"};
  std::vector<Field> fields;
  for (const auto& [name, text] : options) {
    if (!has(known, name)) throw unknown_name("column option", name, known);
    fields.push_back({name, Value::string(text)});
  }
  return parse_mapping_entry(column, Value::record(fields));
}

// Adds their options to the mapping, and returns their names.
std::vector<std::string> read_columns(TopicTable& table) {
  Relation opened = pg::call([&] { return relation_open(table.relation, AccessShareLock); });
  std::vector<std::string> names;
  for (int i = 0; i < RelationGetNumberOfAttributes(opened); ++i) {
    const FormData_pg_attribute& column = *TupleDescAttr(RelationGetDescr(opened), i);
    if (column.attisdropped) continue;
    names.push_back(pg::from_server(NameStr(column.attname)));
    const kafka::Properties options = catalog::to_properties(
        pg::call([&] { return GetForeignColumnOptions(table.relation, column.attnum); }));
    if (!options.empty()) table.spec.mapping.push_back(read_column_options(names.back(), options));
  }
  pg::call([&] { relation_close(opened, NoLock); });
  return names;
}

void check_key(const TopicTable& table, const std::vector<std::string>& columns) {
  for (const std::string& name : table.key) {
    if (has(columns, name)) continue;
    Error error(sqlstate::undefined_column,
                concat("column ", in_quotes(name), R"( of option "key" does not exist)"));
    if (!columns.empty())
      error.hint = concat("Did you mean ", in_quotes(nearest(name, {columns.begin(), columns.end()})), "?");
    throw Error(error);
  }
}

}  // namespace

TopicTable describe_table(Oid relation) {
  pg::prepare_encoding();
  const ForeignTable* stored = pg::call([&] { return GetForeignTable(relation); });
  TopicTable table = read_table_options(catalog::to_properties(stored->options));
  table.relation = relation;
  table.row_type = pg::call([&] { return get_rel_type_id(relation); });
  table.server = stored->serverid;
  table.profile_name = pg::from_server(pg::call([&] { return GetForeignServer(table.server)->servername; }));
  check_key(table, read_columns(table));
  return table;
}

catalog::Profile profile_of(const TopicTable& table, Oid user) {
  return catalog::read_profile(table.profile_name, user);
}

Oid user_of(EState* state, Index range_table_index) {
  if (range_table_index == 0) return GetUserId();
  const Oid user = pg::call([&] {
    RangeTblEntry* entry = exec_rt_fetch(range_table_index, state);
#if PG_VERSION_NUM >= 160000
    // Only the table that a query names has rights of its own, and its children go by those.
    for (Index child = range_table_index; entry->perminfoindex == 0;) {
      const List* links = state->es_plannedstmt == nullptr ? NIL : state->es_plannedstmt->appendRelations;
      Index parent = 0;
      for (int i = 0; i < list_length(links); ++i) {
        const AppendRelInfo* link = list_nth_node(AppendRelInfo, links, i);
        if (link->child_relid == child) parent = link->parent_relid;
      }
      if (parent == 0) return InvalidOid;
      entry = exec_rt_fetch(child = parent, state);
    }
    return getRTEPermissionInfo(state->es_rteperminfos, entry)->checkAsUser;
#else
    return entry->checkAsUser;
#endif
  });
  return OidIsValid(user) ? user : GetUserId();
}

void check_table_options(const kafka::Properties& options) {
  // That refuses an unknown time zone.
  with_spec_settings(read_table_options(options).spec, [] {});
}

void check_column_options(const kafka::Properties& options) {
  const MappingEntry entry = read_column_options("", options);
  if (entry.source) parse_source(*entry.source);
}

}  // namespace kafka_stream::fdw
