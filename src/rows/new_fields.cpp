#include "rows/new_fields.h"

#include <algorithm>

#include "base/text.h"
#include "mapping/field_matcher.h"

extern "C" {
#include "access/htup_details.h"
}

namespace kafka_stream {
namespace {

template <typename Choose>
Value choose_fields(const Value& record, Arena& arena, Choose choose) {
  auto* chosen = arena.allocate_array<Field>(record.fields().size());
  size_t count = 0;
  for (Field field : record.fields()) {
    if (choose(field)) std::construct_at(chosen + count++, field);
  }
  return Value::record({chosen, count});
}

// A null says nothing of its field's type, and an absent column loses nothing of it.
Value without_nulls(const Value& record, Arena& arena) {
  return choose_fields(record, arena, [&](Field& field) {
    if (field.value.kind() != Kind::Record) return !field.value.is_null();
    field.value = without_nulls(field.value, arena);
    return !field.value.fields().empty();
  });
}

void list_sources(const Value& record, Path& path, std::vector<std::string>& sources) {
  constexpr size_t most_listed = 8;
  constexpr size_t longest_name = 100;
  for (const Field& field : record.fields()) {
    if (sources.size() == most_listed) sources.emplace_back("...");
    if (sources.size() > most_listed) return;
    path.push_back({PathStep::Kind::Name, std::string(clip(field.name, longest_name))});
    if (field.value.kind() == Kind::Record && !field.value.fields().empty()) {
      list_sources(field.value, path, sources);
    } else {
      sources.push_back(spell_source(path));
    }
    path.pop_back();
  }
}

Error untaken_fields(std::string_view code, const Value& untaken) {
  Path path;
  std::vector<std::string> sources;
  list_sources(untaken, path, sources);
  return {code, concat("no column takes the new ", sources.size() == 1 ? "field " : "fields ",
                       join(sources, ", "))};
}

// Leaves out the null and empty objects in which a column, such as `address_zip`, would find its field.
Value without_vacant_objects(const Value& record, const std::string& prefix, const Targets& targets,
                             Arena& arena) {
  return choose_fields(record, arena, [&](Field& field) {
    if (!field.value.is_null() && field.value.kind() != Kind::Record) return true;
    std::string words;
    fold_name(prefix + std::string(field.name), words);
    std::string start;
    const auto looks_inside = [&](const Target& target) {
      const std::string_view name =
          target.feed == Target::Feed::Name ? target.field_name : std::string_view();
      for (size_t end = name.find('_'); end != std::string_view::npos; end = name.find('_', end + 1)) {
        fold_name(name.substr(0, end), start);
        if (start == words) return true;
      }
      return false;
    };
    if (std::none_of(targets.all.begin(), targets.all.end(), looks_inside)) return true;
    if (field.value.is_null()) return false;
    field.value = without_vacant_objects(field.value, words, targets, arena);
    return !field.value.fields().empty();
  });
}

bool has_field(const Value& record, std::string_view name) {
  return std::any_of(record.fields().begin(), record.fields().end(),
                     [&](const Field& field) { return field.name == name; });
}

bool holds(const InferredColumn& outer, const InferredColumn& inner) {
  return outer.path.size() <= inner.path.size() &&
         std::equal(outer.path.begin(), outer.path.end(), inner.path.begin());
}

}  // namespace

NewFields::NewFields(const StreamSpec& spec, const Targets& targets, SchemaSource* schemas)
    : spec_(spec), targets_(targets), schemas_(spec, schemas) {
  if (spec.format == Format::Raw) {
    throw Error(sqlstate::invalid_parameter, R"(option "on_new_field" cannot go with format "raw")")
        .with_detail("A raw message has no fields.");
  }
  for (const Target& target : targets.all) {
    if (!target.has_source(Origin::Rest)) continue;
    throw Error(sqlstate::invalid_parameter, R"(option "on_new_field" cannot go with the source @rest)")
        .with_detail(concat("Column ", in_quotes(target.name), " takes every new field."));
  }
}

void NewFields::start_batch() {
  needed_.clear();
  samples_.reset();
}

void NewFields::note(const Value& record, const Value& untaken, Arena& scratch) {
  // What Debezium adds to a flattened event is no part of the row.
  const Value fields = choose_fields(untaken, scratch, [&](const Field& field) {
    return spec_.options.envelope == Envelope::None || !field.name.starts_with("__");
  });
  if (fields.fields().empty()) return;
  if (spec_.options.on_new_field == OnNewField::Reject) {
    const Value unknown = without_vacant_objects(fields, {}, targets_, scratch);
    if (unknown.fields().empty()) return;
    throw untaken_fields(sqlstate::data_exception, unknown)
        .with_hint(R"(Add a column to the target, or set the option "on_new_field" to "ignore" or )"
                   R"("add_column".)");
  }
  const Value valued = without_nulls(fields, scratch);
  if (!valued.fields().empty()) noted_.push_back({record, valued});
}

bool NewFields::needs_columns(const Message& message) {
  if (noted_.empty()) return false;
  if (!samples_) {
    needed_ = infer_alone(message);
    samples_.emplace(spec_);
  }
  show(message, *samples_);
  return true;
}

// A CSV field may be known by its position, so its line is shown whole.
void NewFields::show(const Message& message, Inference& inference) {
  const DeclaredType* schema = schemas_.of(message);
  for (const Noted& noted : noted_)
    inference.add(spec_.format == Format::Csv ? noted.record : noted.valued, schema);
}

ColumnsWanted NewFields::wanted() const {
  ColumnsWanted wanted;
  wanted.needs_evidence = true;
  for (const Target& target : targets_.all) {
    if (target.name.empty()) continue;
    wanted.taken_names.push_back(target.name);
    wanted.taken_names.push_back(target.field_name);
  }
  return wanted;
}

std::vector<InferredColumn> NewFields::infer_alone(const Message& message) {
  if (room() == 0) throw no_room();
  Inference inference(spec_);
  show(message, inference);
  ColumnsWanted only_new = wanted();
  if (spec_.format == Format::Csv) {
    only_new.is_mapped = [&](const Path& path) {
      return !path.empty() && path[0].kind == PathStep::Kind::Name &&
             std::none_of(noted_.begin(), noted_.end(),
                          [&](const Noted& noted) { return has_field(noted.valued, path[0].name); });
    };
  }
  InferredColumns inferred = inference.columns(only_new);
  if (inferred.columns.size() > room()) throw no_room();
  // If a source does not take its field, a second column with it would not either.
  const auto is_in_vain = [&](const InferredColumn& column) {
    return std::any_of(spec_.mapping.begin(), spec_.mapping.end(),
                       [&](const MappingEntry& entry) { return entry.source == column.source; });
  };
  if (inferred.is_partial || inferred.columns.empty() ||
      std::any_of(inferred.columns.begin(), inferred.columns.end(), is_in_vain)) {
    throw untaken_fields(sqlstate::data_exception, noted_.front().valued)
        .with_detail("The new fields are too many, or their names are data or are not Unicode.")
        .with_hint(R"(Add the columns yourself, or set the option "on_new_field" to "ignore".)");
  }
  return std::move(inferred.columns);
}

size_t NewFields::room() const {
  const auto allowed = static_cast<size_t>(spec_.options.max_new_columns);
  return std::min(allowed - std::min(allowed, spec_.added_columns),
                  MaxHeapAttributeNumber - targets_.column_count);
}

Error NewFields::no_room() const {
  Error error = untaken_fields(sqlstate::limit_exceeded, noted_.front().valued);
  if (targets_.column_count + room() == MaxHeapAttributeNumber) {
    error.detail = concat("A table can have at most ", MaxHeapAttributeNumber, " columns, dropped ones too.");
    error.hint = R"(Take new fields with the source @rest, and set the option "on_new_field" to "ignore".)";
  } else {
    error.detail = concat("The stream has added ", spec_.added_columns, " of the ",
                          spec_.options.max_new_columns, " columns that it may add.");
    error.hint = R"(Raise the option "max_new_columns", or add the columns yourself.)";
  }
  return error;
}

std::vector<NewColumn> NewFields::columns() const {
  if (!samples_) return {};
  std::vector<InferredColumn> chosen = samples_->columns(wanted()).columns;
  std::erase_if(chosen, [&](const InferredColumn& column) {
    return std::none_of(needed_.begin(), needed_.end(), [&](const auto& one) { return holds(column, one); });
  });
  const bool suffices = std::all_of(needed_.begin(), needed_.end(), [&](const InferredColumn& one) {
    return std::any_of(chosen.begin(), chosen.end(), [&](const auto& column) { return holds(column, one); });
  });
  if (!suffices) {
    chosen.clear();
    for (const InferredColumn& one : needed_) chosen.push_back(samples_->column_at(one.path, one.name));
  }
  std::vector<NewColumn> columns;
  columns.reserve(chosen.size());
  for (const InferredColumn& column : chosen) columns.push_back({column.entry(), column.type});
  return columns;
}

}  // namespace kafka_stream
