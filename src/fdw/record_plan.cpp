#include "fdw/record_plan.h"

#include <algorithm>

#include "base/text.h"
#include "format/csv_writer.h"
#include "mapping/field_matcher.h"
#include "pg/guard.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/lsyscache.h"
}

namespace kafka_stream::fdw {
namespace {

Error shares_field(const std::string& column) {
  return error_about(column, sqlstate::invalid_parameter,
                     "another column writes the same field, or a part of it")
      .with_hint("Write through a foreign table that has only one of them.");
}

// FieldMatcher::none if `names` lack it.
size_t find_position(const Target& target, const std::vector<std::string>& names) {
  std::vector<Field> fields;
  fields.reserve(names.size());
  for (const std::string& name : names) fields.push_back({name, {}});
  FieldMatcher matcher;
  const uint32_t slot = matcher.want_column(path_of(target).front().name);
  matcher.match(fields);
  return matcher[slot].field;
}

}  // namespace

Error error_about(const std::string& column, std::string_view code, std::string message) {
  Error error(code, std::move(message));
  error.column = column;
  return error;
}

Path path_of(const Target& target) {
  const bool has_path = target.has_source(Origin::Record) || target.has_source(Origin::Key);
  if (has_path && !target.source.path.empty()) return target.source.path;
  return {{PathStep::Kind::Name, target.field_name}};
}

ColumnReader::ColumnReader(const Column& column, Notation notation) : column_(column) {
  const Target& target = *column.target;
  try {
    if (target.entry != nullptr && target.entry->scale)
      throw Error(sqlstate::not_supported, R"(cannot write a column that has the option "scale")");
    const bool has_unit = target.entry != nullptr && !target.has_source(Origin::Timestamp);
    extractor_ = make_extractor({target.type, target.typmod, column.dimensions, notation,
                                 has_unit ? target.entry->unit : TimeUnit::None});
  } catch (Error& error) {
    error.column = target.name;
    throw;
  }
}

ColumnReader ColumnReader::of_bytes(const Column& column) {
  const bool is_bytea = pg::call([&] { return getBaseType(column.target->type); }) == BYTEAOID;
  return {column, is_bytea ? Notation::Json : Notation::Text};
}

Value ColumnReader::read(RowView row, Arena& arena) const {
  if (is_null(row)) {
    if (column_.is_nullable) return {};
    throw error_about(name(), sqlstate::not_null_violation,
                      concat("null value in column ", in_quotes(name()), " violates not-null constraint"));
  }
  try {
    return extractor_->extract(row.values[column_.index], arena);
  } catch (Error& error) {
    error.column = name();
    throw;
  }
}

ValueShape ColumnReader::shape() const {
  ValueShape shape = extractor_->shape();
  shape.is_nullable = column_.is_nullable;
  return shape;
}

void RecordPlan::add(std::span<const PathStep> path, ColumnReader column) {
  const PathStep& step = path.front();
  if (step.kind != PathStep::Kind::Name) {
    throw error_about(column.name(), sqlstate::not_supported,
                      "cannot write to a source that leads into an array")
        .with_hint("Write the whole array from a column of its own.");
  }
  auto member = std::find_if(members_.begin(), members_.end(),
                             [&](const Member& each) { return each.name == step.name; });
  if (member == members_.end()) {
    member =
        members_.insert(member, {step.name, {}, path.size() > 1 ? std::make_unique<RecordPlan>() : nullptr});
  } else if (member->column || path.size() == 1) {
    throw shares_field(column.name());
  }
  if (member->nested) return member->nested->add(path.subspan(1), std::move(column));
  member->column = std::move(column);
}

void RecordPlan::refuse_if_wrapper(const Options& options) const {
  const auto is_of_wrapper = [](const Member& each) {
    return each.name == "schema" || each.name == "payload";
  };
  if (!options.unwrap || members_.size() != 2 ||
      !std::all_of(members_.begin(), members_.end(), is_of_wrapper))
    return;
  throw Error(sqlstate::invalid_parameter,
              R"(an object of only "schema" and "payload" can be read as Kafka Connect's wrapper)")
      .with_hint(R"(To write it, set the table's option "unwrap" to false.)");
}

Value RecordPlan::build(RowView row, Arena& arena) const {
  auto* fields = arena.allocate_array<Field>(members_.size());
  Field* next = fields;
  for (const Member& member : members_) {
    const Value value = member.column ? member.column->read(row, arena) : member.nested->build(row, arena);
    std::construct_at(next++, Field{member.name, value});
  }
  return Value::record({fields, next});
}

ValueShape RecordPlan::shape(std::string name) const {
  ValueShape record(ValueShape::Type::Record);
  record.name = std::move(name);
  record.is_nullable = false;
  for (const Member& member : members_) {
    record.labels.push_back(member.name);
    record.parts.push_back(member.column ? member.column->shape() : member.nested->shape(member.name));
  }
  return record;
}

CsvPlan::CsvPlan(const std::vector<ColumnReader::Column>& columns, const Options& options)
    : options_(options), names_(options.csv_columns) {
  const bool is_named = !names_.empty();
  const size_t most_fields = is_named ? names_.size() : 10'000;
  for (const ColumnReader::Column& column : columns) {
    const Target& target = *column.target;
    const PathStep step = path_of(target).front();
    const bool has_index = step.kind == PathStep::Kind::Index;
    size_t position = has_index ? step.index : columns_.size();
    if (is_named && !has_index) position = find_position(target, names_);
    if (position >= most_fields) {
      throw error_about(target.name, sqlstate::invalid_parameter, "it has no place in a line of CSV")
          .with_hint(R"(Check its source and the option "csv_columns".)");
    }
    if (std::any_of(columns_.begin(), columns_.end(),
                    [&](const auto& taken) { return taken.first == position; }))
      throw shares_field(target.name);
    columns_.emplace_back(position, ColumnReader(column, Notation::Text));
    while (names_.size() <= position) names_.push_back(concat("column_", names_.size() + 1));
    if (!is_named) names_[position] = has_index ? target.field_name : step.name;
    header_.add_name_at(position, target.name);
    header_.add_name_at(position, names_[position]);
  }
  if (options.header) {
    for (const std::string& name : names_) line_.push_back({name, Value::string(name)});
    append_csv(line_, options, header_line_);
    header_line_ += '\n';
  }
  line_.assign(names_.size(), {});
}

void CsvPlan::append(RowView row, Arena& arena, std::string& out) {
  for (const auto& [position, column] : columns_) {
    const Value value = column.read(row, arena);
    line_[position].value = value.is_null() ? value : Value::string(scalar_text(value));
  }
  if (!options_.header && looks_like_header()) {
    throw Error(sqlstate::data_exception,
                "a row that spells the columns' names would be read as a CSV header")
        .with_hint(R"(Leave the row out, or set the option "header".)");
  }
  out += header_line_;
  append_csv(line_, options_, out);
}

bool CsvPlan::looks_like_header() {
  try {
    return header_.names_the_columns(line_);
  } catch (const MisorderedHeader&) {
    return true;
  }
}

}  // namespace kafka_stream::fdw
