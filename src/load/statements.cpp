#include "load/statements.h"

#include "base/text.h"
#include "mapping/source.h"

namespace kafka_stream {
namespace {

// Unlike IS NULL, this does not look inside a composite.
std::string is_null(const std::string& value) {
  return concat(value, " IS NOT DISTINCT FROM NULL");
}

void require_upsert(const StreamSpec& spec, bool is_set, std::string_view option) {
  if (!is_set || spec.mode == Mode::Upsert) return;
  throw Error(sqlstate::invalid_parameter, concat("option ", in_quotes(option), " needs mode \"upsert\""));
}

}  // namespace

Shape::Shape(Rows rows, size_t column_count) : marks_(column_count, '-') {
  std::vector<uint8_t> in_any(Row::presence_bytes(column_count));
  std::vector<uint8_t> in_all(in_any.size(), UINT8_MAX);
  for (const Row* row : rows) {
    for (size_t i = 0; i < in_any.size(); ++i) {
      in_any[i] |= row->presence[i];
      in_all[i] &= row->presence[i];
    }
  }
  for (size_t column = 0; column < column_count; ++column) {
    const auto is_in = [&](const std::vector<uint8_t>& bits) {
      return (bits[column / 8] >> (column % 8) & 1) != 0;
    };
    if (is_in(in_any)) marks_[column] = is_in(in_all) ? '+' : '?';
  }
}

Statements::Statements(const TargetTable& target, const StreamSpec& spec, const std::optional<Key>& key)
    : target_(target), spec_(spec), key_(key), range_(target, key) {
  const Options& options = spec.options;
  require_upsert(spec, options.keep_on_null, "keep_on_null");
  require_upsert(spec, options.version_column.has_value(), "version_column");
  for (const MappingEntry& entry : spec.mapping) {
    if (spec.mode != Mode::Upsert || !entry.source || parse_source(*entry.source).origin != Origin::Rest)
      continue;
    for (size_t column = 0; column < target.columns.size(); ++column) {
      if (target.columns[column].name == entry.column && target.columns[column].type == JSONBOID)
        rest_columns_.insert(column);
    }
  }
  if (!options.version_column) return;
  version_column_ = target.column_named(*options.version_column, "version_column", spec);
  if (this->key().includes(*version_column_) || target.columns[*version_column_].generated) {
    throw Error(sqlstate::invalid_parameter,
                "option \"version_column\" cannot name a key column or a generated one");
  }
}

const Key& Statements::key() const {
  if (!key_) throw Error(sqlstate::internal_error, "the statement needs a key");
  return *key_;
}

// An envelope's value overrides an identity in an INSERT, but an UPDATE has no such clause.
bool Statements::is_updated(size_t column) const {
  return !key().includes(column) &&
         (spec_.options.envelope == Envelope::None || !target_.columns[column].always_identity);
}

std::string Statements::match(const TargetTable& target, const Key& key) {
  std::vector<std::string> tests;
  for (const Key::Part& part : key.parts) {
    const std::string stored = concat("stored.", target.columns[part.column].sql);
    const std::string fed = concat("fed.c", part.column);
    const std::string equal = concat(stored, part.equals_sql, fed);
    const bool may_be_null = key.nulls_are_equal && !target.columns[part.column].not_null;
    tests.push_back(may_be_null ? concat('(', equal, " OR ", is_null(stored), " AND ", is_null(fed), ')')
                                : equal);
  }
  if (!target.scope.empty()) tests.push_back(target.scope);
  return join(tests, " AND ");
}

template <typename NewValue, typename IsPresent>
Statements::Change Statements::change(const Shape& shape, NewValue new_value, IsPresent is_present) const {
  Change change;
  std::vector<std::string> gaps;
  for (size_t column = 0; column < target_.columns.size() && spec_.mode != Mode::Ignore; ++column) {
    if (!shape.any_has(column) || !is_updated(column)) continue;
    const std::string stored = concat("stored.", target_.columns[column].sql);
    std::string value = new_value(column);
    if (rest_columns_.contains(column)) value = concat("kafka_stream.merge_rest(", stored, ", ", value, ')');
    if (!shape.all_have(column)) {
      value = concat("CASE WHEN ", is_present(column), " THEN ", value, " ELSE ", stored, " END");
    }
    if (spec_.mode == Mode::Deduplicate) {
      gaps.push_back(concat(is_null(stored), " AND NOT ", is_null(concat('(', value, ')'))));
      value = concat("COALESCE(", stored, ", ", value, ')');
    } else if (spec_.options.keep_on_null) {
      value = concat("COALESCE(", value, ", ", stored, ')');
    }
    change.assignments.push_back(concat(target_.columns[column].sql, " = ", value));
  }
  if (version_column_) {
    const std::string stored = concat("stored.", target_.columns[*version_column_].sql);
    gaps = {is_null(stored), concat(stored, " <= ", new_value(*version_column_))};
  }
  change.condition = gaps.empty() ? "true" : concat('(', join(gaps, " OR "), ')');
  return change;
}

std::string Statements::returning(std::string_view index, bool is_needed) const {
  if (spec_.options.then.empty()) return is_needed ? concat(" RETURNING ", index) : "";
  // By name, as `then` may add a column in the middle of a batch.
  std::string list = concat(" RETURNING ", index);
  for (const TargetTable::Column& column : target_.columns) {
    if (!column.dropped) list += concat(", stored.", column.sql);
  }
  return list;
}

std::string Statements::insert(const Shape& shape, bool resolving_conflicts, bool always_returns) const {
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (size_t column = 0; column < target_.columns.size(); ++column) {
    if (!shape.any_has(column)) continue;
    names.push_back(target_.columns[column].sql);
    values.push_back(RowFeed::value_sql(target_, column));
  }
  std::string sql = concat("INSERT INTO ", target_.name, " AS stored",
                           names.empty() ? "" : concat(" (", join(names, ", "), ')'),
                           spec_.options.envelope == Envelope::None ? "" : " OVERRIDING SYSTEM VALUE",
                           " SELECT ", join(values, ", "), " FROM ", RowFeed::source);
  if (spec_.mode == Mode::Ignore && target_.traits.has_foreign_table) {
    sql += " ON CONFLICT DO NOTHING";
  } else if (resolving_conflicts) {
    names.clear();
    for (const size_t column : key().columns()) names.push_back(target_.columns[column].sql);
    const Change update = change(
        shape, [&](size_t column) { return concat("excluded.", target_.columns[column].sql); },
        RowFeed::has_sql);
    sql += concat(" ON CONFLICT (", join(names, ", "), ") DO ",
                  update.assignments.empty()
                      ? "NOTHING"
                      : concat("UPDATE SET ", join(update.assignments, ", "), " WHERE ", update.condition));
  }
  return sql + returning("0", always_returns);
}

std::string Statements::update(const Shape& shape) const {
  // Citus's nodes evaluate the assignments, so all that those use must have been sent there.
  const bool sends_values = is_citus(target_.engine);
  std::set<size_t> sent;
  std::vector<size_t> optional;
  const auto new_value = [&](size_t column) {
    if (!sends_values) return RowFeed::field_sql(target_, column);
    sent.insert(column);
    return concat("fed.c", column);
  };
  const auto is_present = [&](size_t column) {
    if (!sends_values) return RowFeed::has_sql(column);
    optional.push_back(column);
    return concat("fed.has", column);
  };
  const Change update = change(shape, new_value, is_present);
  if (update.assignments.empty()) return "";
  std::vector<size_t> columns = key().columns();
  columns.insert(columns.end(), sent.begin(), sent.end());
  return concat("UPDATE ", target_.name, " AS stored SET ", join(update.assignments, ", "), " FROM ",
                RowFeed::source_with(target_, columns, optional), " WHERE ", matches(), " AND ",
                update.condition, returning("fed.n", true));
}

bool Statements::has_change(const Row& row) const {
  for (size_t column = 0; column < target_.columns.size(); ++column) {
    if (row.has(column) && is_updated(column)) return true;
  }
  return false;
}

std::string Statements::remove() const {
  return concat("DELETE FROM ", target_.name, " AS stored USING ", keys(), " WHERE ", matches(),
                returning("fed.n", false));
}

// TRUNCATE would lock readers out, and is refused for a view or a table that a foreign key refers to.
std::string Statements::remove_all() const {
  return concat("DELETE FROM ", target_.name);
}

std::string Statements::index_with(const std::vector<size_t>& columns) const {
  std::string list = "fed.n";
  for (const size_t column : columns) list += concat(", stored.", target_.columns[column].sql);
  return list;
}

std::string Statements::select(const std::string& list) const {
  return concat("SELECT ", list, " FROM ", keys(), " JOIN ", target_.name, " AS stored ON ", matches());
}

std::string Statements::find(const std::vector<size_t>& columns, bool locks) const {
  return select(index_with(columns)) + (locks ? " FOR NO KEY UPDATE OF stored" : "");
}

std::string Statements::locate() const {
  return select("fed.n, stored.tableoid");
}

std::string Statements::touch(const std::vector<size_t>& columns) const {
  size_t chosen = key().parts.front().column;
  for (size_t column = 0; column < target_.columns.size(); ++column) {
    const TargetTable::Column& described = target_.columns[column];
    if (!described.dropped && !described.generated && !described.always_identity && is_updated(column))
      chosen = column;
  }
  const std::string& name = target_.columns[chosen].sql;
  return concat("UPDATE ", target_.name, " AS stored SET ", name, " = stored.", name, " FROM ", keys(),
                " WHERE ", matches(), " RETURNING ", index_with(columns));
}

}  // namespace kafka_stream
