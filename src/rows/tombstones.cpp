#include "rows/tombstones.h"

#include <algorithm>

#include "base/json_output.h"
#include "base/text.h"

namespace kafka_stream {
namespace {

bool is_spelled_alike(const Value& left, const Value& right) {
  if (left.kind() != right.kind()) return false;
  if (left.kind() == Kind::Number || left.kind() == Kind::String) return left.text() == right.text();
  std::string left_json;
  std::string right_json;
  append_json(left, left_json);
  append_json(right, right_json);
  return left_json == right_json;
}

}  // namespace

Tombstones::Tombstones(const StreamSpec& spec, const Targets& targets, RowFiller& filler,
                       Transform& transform, SchemaSource* schemas)
    : spec_(spec),
      options_(spec.options),
      targets_(targets),
      filler_(filler),
      transform_(transform),
      computed_(transform.computed_columns()),
      metadata_(spec, targets, schemas),
      key_reader_(spec, targets.key_names(), schemas) {
  std::erase_if(computed_, [&](const ComputedColumn& computed) {
    return std::find(targets.key.begin(), targets.key.end(), computed.column) == targets.key.end();
  });
  for (const size_t column : targets.key) add_part(column);
  for (const ComputedColumn& computed : computed_) {
    for (const size_t input : computed.inputs) add_part(input);
  }
  for (const Target& target : targets.all) {
    if (!target.name.empty()) fields_.note_other_column(target.field_name);
  }
  // With a computed column, there is no telling whether a scalar is its input or its result.
  const auto wants_key = [&](const Part& part) {
    return !part.metadata_output || targets.all[part.target].has_source(Origin::Key);
  };
  if (computed_.empty() && std::count_if(parts_.begin(), parts_.end(), wants_key) == 1) {
    scalar_column_ = std::find_if(parts_.begin(), parts_.end(), wants_key)->target;
  }
}

void Tombstones::add_part(size_t index) {
  if (std::any_of(parts_.begin(), parts_.end(), [&](const Part& part) { return part.target == index; }))
    return;
  const Target& target = targets_.all[index];
  Part& part = parts_.emplace_back(Part{index, {}, {}, {}});
  if (target.takes_from_metadata()) {
    part.metadata_output = metadata_.add(target);
    return;
  }
  reads_key_ |= target.feed != Target::Feed::Expression;
  part.name_output = fields_.add_name(target.field_name, target.name);
  // A CSV key's fields are named after the columns, whatever the value's fields are called.
  if (target.has_source(Origin::Record) && !target.source.path.empty() &&
      options_.key_format != KeyFormat::Csv) {
    part.path_output = fields_.add_path(target.source.path, target.name);
  }
}

Row Tombstones::row_from_key(const Message& message, std::string_view what, Arena& scratch, RowBatch& batch) {
  const Value key = reads_key_ && message.key ? key_reader_.read(message, !scalar_column_, scratch) : Value();
  refuse_quoted(key, what);
  filler_.set_schemaless(is_schemaless(spec_, key));
  Row row = filler_.allocate_row(batch);
  if (const std::optional<size_t> column = fill_key(key, row, scratch, batch))
    throw lacks(*column, message, what, key);
  return row;
}

std::optional<Row> Tombstones::row_from(const Value& record, Arena& scratch, RowBatch& batch) {
  if (record.kind() != Kind::Record) return std::nullopt;
  Row row = filler_.allocate_row(batch);
  return fill_key(record, row, scratch, batch) ? std::nullopt : std::optional(row);
}

std::optional<size_t> Tombstones::fill_key(const Value& key, Row& row, Arena& scratch, RowBatch& batch) {
  fields_.select(key.kind() == Kind::Record ? key : Value::record({}), scratch);
  Row parts = filler_.allocate_row(batch);
  row.operation = Operation::Delete;
  for (const size_t column : targets_.key) {
    fill_key_column(column, key, parts, batch.arena);
    if (parts.nulls[column]) return column;
    row.set(column, {parts.values[column], false});
  }
  return std::nullopt;
}

bool Tombstones::keys_differ(const Value& before, const Value& after, Arena& scratch) {
  const auto field_of = [&](const Part& part, const Value& record) {
    return part.metadata_output ? Value() : value_of(part, record).value_or(Value());
  };
  fields_.select(before, scratch);
  earlier_values_.clear();
  for (const Part& part : parts_) earlier_values_.push_back(field_of(part, before));
  fields_.select(after, scratch);
  for (size_t i = 0; i < parts_.size(); ++i) {
    const Value later = field_of(parts_[i], after);
    if (!earlier_values_[i].is_null() && !later.is_null() && !is_spelled_alike(earlier_values_[i], later))
      return true;
  }
  return false;
}

bool Tombstones::depends_on_message() const {
  return std::any_of(parts_.begin(), parts_.end(), [&](const Part& part) {
    const Target& target = targets_.all[part.target];
    return part.metadata_output && !target.has_source(Origin::Topic) &&
           !target.has_source(Origin::EventSource);
  });
}

// Read the wrong way, it would match no row, and the delete would be lost without a word.
void Tombstones::refuse_quoted(const Value& key, std::string_view what) const {
  if (options_.key_format || !scalar_column_ || key.logical() != Logical::Untyped) return;
  const std::string_view text = trim(key.text());
  const bool is_quoted = text.size() >= 2 && text.starts_with('"') && text.ends_with('"');
  if (!is_quoted && !text.starts_with("Struct{") && !text.starts_with("{\"")) return;
  throw Error(sqlstate::data_exception, concat(what, "'s key does not look like plain text"))
      .with_detail(concat("The key is ", clip(text, 100), "."))
      .with_hint(R"(Set the option "key_format" to "json", or to "text" to take the key as it is.)");
}

std::optional<Value> Tombstones::value_of(const Part& part, const Value& key) const {
  if (part.metadata_output) return metadata_[*part.metadata_output];
  if (key.kind() != Kind::Record) {
    return scalar_column_ == part.target && !key.is_null() ? std::optional(key) : std::nullopt;
  }
  if (part.path_output && fields_[*part.path_output]) return fields_[*part.path_output];
  return part.name_output ? fields_[*part.name_output] : std::nullopt;
}

void Tombstones::fill(size_t index, const Value& key, Row& row, Arena& arena) {
  const auto part =
      std::find_if(parts_.begin(), parts_.end(), [&](const Part& each) { return each.target == index; });
  const std::optional<Value> value = value_of(*part, key);
  if (!value) return;
  // A domain could refuse the null, where the key may yet be found elsewhere.
  row.set(index, value->is_null() ? NullableDatum{0, true} : filler_.convert(index, *value, arena));
}

void Tombstones::fill_key_column(size_t column, const Value& key, Row& row, Arena& arena) {
  for (const ComputedColumn& computed : computed_) {
    if (computed.column != column) continue;
    for (const size_t input : computed.inputs) fill(input, key, row, arena);
    if (std::all_of(computed.inputs.begin(), computed.inputs.end(),
                    [&](size_t input) { return row.has(input); })) {
      return row.set(column, transform_.compute(column, row, arena));
    }
  }
  fill(column, key, row, arena);
}

Error Tombstones::lacks(size_t column, const Message& message, std::string_view what,
                        const Value& key) const {
  const Target& target = targets_.all[column];
  if (!message.key) {
    return Error(sqlstate::null_not_allowed, concat(what, " has no key, so it names no row to delete"));
  }
  Error error(sqlstate::null_not_allowed,
              concat(what, "'s key gives no value for key column ", in_quotes(target.name)));
  error.detail = concat("The key is ", in_quotes(*message.key), ".");
  if (target.feed == Target::Feed::Expression) {
    error.hint =
        "The key must give all that the column's expression reads. A helper field can have the source @key.";
  } else if (key.kind() == Kind::Record) {
    error.hint = "If the key's field has another name, give the column a source such as @key.name.";
  } else {
    error.hint =
        R"(A key for several columns is a JSON object, or a CSV line under the option "key_format".)";
  }
  return error;
}

}  // namespace kafka_stream
