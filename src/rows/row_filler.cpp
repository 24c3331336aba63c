#include "rows/row_filler.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "base/text.h"
#include "convert/expansion.h"
#include "mapping/field_matcher.h"
#include "pg/guard.h"
#include "rows/expression.h"

namespace kafka_stream {
namespace {

Error missing_field(const Target& target) {
  const std::string wanted = target.feed == Target::Feed::Name
                                 ? concat("field ", in_quotes(target.field_name))
                                 : concat("source ", in_quotes(target.entry->source.value_or("")));
  return Error(sqlstate::data_exception, concat(wanted, " is missing from the message"))
      .with_hint(
          R"(To store the default, set the option "allow_missing_fields", or map the column to null.)");
}

Error lacks_whole_row(const Target& target) {
  Error error(sqlstate::data_exception,
              "it takes the whole row, but the change event leaves out an unchanged value");
  error.column = target.name;
  error.hint = "Give the source table REPLICA IDENTITY FULL, or take @rest in place of $.";
  return error;
}

bool is_unavailable(const Value& value) {
  return value.logical() == Logical::Unavailable;
}

}  // namespace

RowFiller::RowFiller(const StreamSpec& spec, const Targets& targets, SchemaSource* schemas)
    : spec_(spec),
      targets_(targets),
      row_bytes_(targets.all.size() * (sizeof(Datum) + sizeof(bool)) +
                 Row::presence_bytes(targets.all.size())),
      selector_(spec.format == Format::Csv),
      metadata_(spec, targets, schemas) {
  // Converters hold on to their column's rules, so the columns must not move.
  columns_.reserve(targets.all.size());
  for (size_t i = 0; i < targets.all.size(); ++i) {
    const Target& target = targets.all[i];
    if (target.name.empty()) continue;
    selector_.note_other_column(target.field_name);
    Column& column = columns_.emplace_back();
    column.target = &target;
    column.index = i;
    if (spec.options.envelope != Envelope::None &&
        (!target.takes_from_metadata() || (target.has_source(Origin::Key) && !target.source.path.empty()))) {
      column.schemaless = SchemalessReading(target.type, target.typmod);
    }
    if (target.generated || target.feed == Target::Feed::Expression) {
      column.input = Input::Computed;
      continue;
    }
    try {
      if (target.feed != Target::Feed::Nothing) connect(column);
    } catch (Error& error) {
      error.column = target.name;
      throw;
    }
  }
  if (spec.options.on_new_field != OnNewField::Ignore) pass_over_known_fields();
}

// A field is not new if its column has been dropped, unmapped or computed.
void RowFiller::pass_over_known_fields() {
  const auto folded = [](std::string_view name) {
    std::string text;
    fold_name(name, text);
    return text;
  };
  // A second name that folds alike would keep a field from the first.
  std::set<std::string> in_use;
  for (const Target& target : targets_.all) {
    if (target.feed == Target::Feed::Name) in_use.insert({folded(target.name), folded(target.field_name)});
  }
  const auto pass_over = [&](const std::string& name) {
    if (name.empty()) return;
    if (in_use.insert(folded(name)).second) {
      selector_.add_name(name, {});
    } else {
      // A column that was renamed to it prefers its own field, and would leave this one over.
      selector_.add_path({{PathStep::Kind::Name, name}}, {});
    }
  };
  for (const Target& target : targets_.all) {
    if (target.feed == Target::Feed::Nothing || target.feed == Target::Feed::Expression)
      pass_over(target.field_name);
  }
  for (const std::string& name : spec_.retired_names) pass_over(name);
  for (const std::string& text : spec_.retired_sources) {
    const Source source = parse_source(text);
    if (source.origin == Origin::Record && !source.path.empty()) selector_.add_path(source.path, {});
  }
}

void RowFiller::connect(Column& column) {
  const Target& target = *column.target;
  if (target.takes_from_fields()) {
    column.input = Input::Field;
    column.output = target.feed == Target::Feed::Name ? selector_.add_name(target.field_name, target.name)
                                                      : selector_.add_path(target.source.path, target.name);
    if (target.feed != Target::Feed::Name && target.entry != nullptr && target.entry->type_inferred &&
        spec_.options.on_new_field == OnNewField::Ignore &&
        std::none_of(targets_.all.begin(), targets_.all.end(),
                     [](const Target& other) { return other.has_source(Origin::Rest); })) {
      selector_.require_objects_along(target.source.path);
    }
    // An identity column that takes no value from an INSERT says nothing about what messages should hold.
    takes_from_fields_ |= !target.always_identity;
  } else if (target.has_source(Origin::Rest)) {
    column.input = Input::Rest;
  } else {
    column.input = Input::Metadata;
    column.output = metadata_.add(target);
  }
  keeps_every_field_ |= target.has_source(Origin::Rest) || target.has_source(Origin::Value) ||
                        (target.has_source(Origin::Record) && target.source.path.empty());
  if (target.entry != nullptr) {
    column.rules = {target.entry->unit, target.entry->unit_inferred, target.entry->scale,
                    target.entry->type_inferred && !target.entry->type};
    column.settled_rules = column.rules;
  }
  column.converter = make_converter(target.type, target.typmod, column.rules, spec_.options);
}

void RowFiller::start_batch() {
  // Defaults live as long as their batch, and each batch lists its own unmapped fields.
  for (Column& column : columns_) column.default_value.reset();
  selector_.forget_last_record();
}

void RowFiller::start_message(const Message& message, std::span<const Value> records, Arena& scratch) {
  untaken_.reset();
  metadata_.read(message, records, scratch);
}

void RowFiller::start_change(const Change& change, Arena& scratch) {
  metadata_.read_change(change, scratch);
  if (!change.is_partial) return;
  for (const Target& target : targets_.all) {
    if (target.has_source(Origin::Record) && target.source.path.empty()) throw lacks_whole_row(target);
  }
}

Row RowFiller::allocate_row(RowBatch& batch) const {
  const size_t count = targets_.all.size();
  char* memory = batch.arena.allocate(row_bytes_);
  std::memset(memory, 0, row_bytes_);
  auto* nulls = reinterpret_cast<bool*>(memory + count * sizeof(Datum));
  std::fill_n(nulls, count, true);
  return {reinterpret_cast<Datum*>(memory), nulls, reinterpret_cast<uint8_t*>(nulls + count),
          static_cast<uint32_t>(batch.message_count()), Operation::Write};
}

Row RowFiller::fill(const Value& record, Arena& scratch, RowBatch& batch) {
  selector_.set_opens_any_string(is_schemaless_);
  if (selector_.select(record, scratch) && !keeps_every_field_) {
    selector_.list_rest(record, scratch, batch.unmapped_fields);
  }
  if (takes_from_fields_ && !keeps_every_field_ && !fills_any_column()) throw fills_no_column(record);
  if (spec_.options.on_new_field != OnNewField::Ignore && selector_.may_have_rest() &&
      record.kind() == Kind::Record) {
    untaken_ = {record, selector_.rest(record, scratch)};
  }
  Row row = allocate_row(batch);
  const convert::Expansion expansion(batch.arena);
  for (Column& column : columns_) {
    try {
      switch (column.input) {
        case Input::Computed: break;
        case Input::None: fill_column(column, std::nullopt, row, batch.arena); break;
        case Input::Field: fill_column(column, selector_[column.output], row, batch.arena); break;
        case Input::Metadata: fill_column(column, metadata_[column.output], row, batch.arena); break;
        case Input::Rest: fill_column(column, available_rest(record, row, scratch), row, batch.arena); break;
      }
    } catch (Error& error) {
      error.column = column.target->name;
      throw;
    }
    expansion.check_if_arena_grew();
    pg::check_for_interrupts();
  }
  return row;
}

Value RowFiller::available_rest(const Value& record, Row& row, Arena& scratch) {
  const Value rest = selector_.rest(record, scratch);
  const std::span<const Field> fields = rest.fields();
  const auto is_left_out = [](const Field& field) { return is_unavailable(field.value); };
  if (std::none_of(fields.begin(), fields.end(), is_left_out)) return rest;
  row.needs_stored = true;
  auto* kept = scratch.allocate_array<Field>(fields.size());
  return Value::record({kept, std::remove_copy_if(fields.begin(), fields.end(), kept, is_left_out)});
}

NullableDatum RowFiller::convert(Column& column, const Value& value, Arena& arena) {
  const NullableDatum datum = column.converter->convert(
      is_schemaless_ ? column.schemaless.apply(value, column.rules.unit, arena) : value, arena);
  has_new_units_ |= column.rules.unit != column.settled_rules.unit;
  return datum;
}

NullableDatum RowFiller::convert(size_t index, const Value& value, Arena& arena) {
  Column& column = *std::lower_bound(columns_.begin(), columns_.end(), index,
                                     [](const Column& each, size_t wanted) { return each.index < wanted; });
  const Target& target = *column.target;
  try {
    if (!column.converter)
      column.converter = make_converter(target.type, target.typmod, column.rules, spec_.options);
    return convert(column, value, arena);
  } catch (Error& error) {
    error.column = target.name;
    throw;
  }
}

void RowFiller::fill_column(Column& column, const std::optional<Value>& value, Row& row, Arena& arena) {
  const bool is_left_out = value && is_unavailable(*value);
  row.needs_stored |= is_left_out;
  if (value && !is_left_out && !(value->is_null() && spec_.options.null_as_default)) {
    row.set(column.index, convert(column, *value, arena));
    return;
  }
  const bool is_wanted = column.input != Input::None && !column.target->always_identity;
  if (!value && is_wanted && !spec_.options.allow_missing_fields) throw missing_field(*column.target);
  if (column.index >= targets_.column_count || goes_by_message_alone_) return;
  if (!column.default_value) column.default_value = evaluate_default(targets_.relation, column.index);
  const auto [datum, is_known] = *column.default_value;
  row.values[column.index] = datum.value;
  row.nulls[column.index] = datum.isnull;
  // A null that stands for the default overwrites a stored value, as any other would.
  if (value && !is_left_out && is_known && spec_.mode == Mode::Upsert && !spec_.options.keep_on_null) {
    row.set(column.index, datum.isnull ? convert(column, *value, arena) : datum);
  }
}

bool RowFiller::fills_any_column() const {
  return std::any_of(columns_.begin(), columns_.end(), [&](const Column& column) {
    return column.input == Input::Field && selector_[column.output].has_value();
  });
}

Error RowFiller::fills_no_column(const Value& record) const {
  constexpr size_t most_shown = 8;
  const std::span<const Field> fields = record.fields();
  std::vector<std::string> names;
  for (const Field& field : fields.first(std::min(fields.size(), most_shown)))
    names.push_back(in_quotes(field.name));
  Error error(sqlstate::data_exception, "message fills no column");
  error.detail = fields.empty() ? "It has no fields."
                                : concat("Its fields are ", join(names, ", "),
                                         fields.size() > most_shown ? ", ..." : ".");
  error.hint =
      spec_.format == Format::Csv && spec_.options.header
          ? R"(If those are not the header's names, check the options "header" and "skip_lines".)"
          : R"(Give columns a source in the mapping, such as "$.payload.id", or "$" for the whole record.)";
  if (spec_.options.envelope == Envelope::None && is_change_event(record)) {
    error.hint =
        R"(It looks like a Debezium change event. To apply those, set the option "envelope" to "debezium".)";
  }
  return error;
}

void RowFiller::keep_inferred_units(RowBatch& batch) {
  if (!has_new_units_) return;
  if (goes_by_message_alone_) return forget_inferred_units();
  has_new_units_ = false;
  for (Column& column : columns_) {
    if (column.rules.unit == column.settled_rules.unit) continue;
    column.settled_rules = column.rules;
    batch.inferred_units.push_back(
        {column.target->name, column.rules.unit, static_cast<uint32_t>(batch.message_count())});
  }
}

void RowFiller::forget_inferred_units() {
  has_new_units_ = false;
  for (Column& column : columns_) column.rules = column.settled_rules;
}

}  // namespace kafka_stream
