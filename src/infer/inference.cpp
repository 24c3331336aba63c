#include "infer/inference.h"

#include "pg/guard.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "infer/column_type.h"
#include "infer/names.h"
#include "pg/encoding.h"

namespace kafka_stream {
namespace {

constexpr size_t most_flattened_levels = 5;
// A row must fit in a page, with its header and room for a few columns more.
constexpr size_t most_row_bytes = 7600;

struct Candidate {
  const FieldProfile* field;
  Path path;
  std::string wish;
};

std::string fit_for_database(std::string_view text) {
  return pg::from_server(pg::to_server_lossy(text));
}

InferredColumn make_column(const FieldProfile& field, Path path, const std::string& name,
                           const StreamSpec& spec) {
  ColumnType type = choose_type(field, name, spec.options.time_column == name, spec);
  InferredColumn column{name, std::move(type.sql), spell_source(path), std::move(path), type.unit, {}};
  if (field.example) column.example = fit_for_database(*field.example);
  return column;
}

// A source is stored as text, and JSON has no escape for bytes that are not Unicode.
bool can_be_spelled(const FieldProfile& field) {
  return is_unicode(field.name);
}

class Flattening {
 public:
  Flattening(const StreamSpec& spec, const ColumnsWanted& wanted) : spec_(spec), wanted_(wanted) {}

  void add_fields(const FieldProfile& record, const Path& path, const std::string& prefix) {
    // Of ever new fields, only the regular ones are columns.
    const bool is_map = path.empty() && record.is_map();
    is_partial |= record.has_more_fields;
    for (const auto& field : record.fields) {
      pg::check_for_interrupts();
      if (!can_be_spelled(*field) || (is_map && 2 * field->occurrences <= record.records + 1)) {
        is_partial = true;
      } else {
        add_field(*field, path, prefix);
      }
    }
  }

  // Keeps the commonest fields that fit.
  void trim_to_fit() {
    std::vector<size_t> order(candidates.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](size_t left, size_t right) {
      return candidates[left].field->occurrences > candidates[right].field->occurrences;
    });
    size_t bytes = 0;
    for (size_t rank = 0; rank < order.size(); ++rank) {
      Candidate& candidate = candidates[order[rank]];
      bytes += choose_type(*candidate.field, candidate.wish, false, spec_).row_bytes;
      if (rank >= wanted_.most_columns || bytes > most_row_bytes) candidate.field = nullptr;
    }
    is_partial |= std::erase_if(candidates, [](const Candidate& each) { return each.field == nullptr; }) > 0;
  }

  std::vector<Candidate> candidates;
  bool is_partial = false;

 private:
  bool is_mapped(const Path& path) const { return wanted_.is_mapped && wanted_.is_mapped(path); }

  void add_field(const FieldProfile& field, Path path, const std::string& prefix) {
    if (wanted_.needs_evidence && (field.occurrences == 0 || (field.types.empty() && !field.has_quoted_word)))
      return;
    path.push_back({PathStep::Kind::Name, field.name});
    if (!field.has_namesake && is_mapped(path)) return;
    if (field.position) {
      const Path by_position{{PathStep::Kind::Index, {}, *field.position}};
      if (is_mapped(by_position)) return;
      const bool is_unnamed = !spec_.options.header && field.name == concat("column_", *field.position + 1);
      if (field.has_namesake || is_unnamed) path = by_position;
    }
    const std::string words = snake_case(field.name);
    const std::string wish = concat(prefix, words.empty() ? "field" : words);
    const bool flattens = field.types.are_among({Datatype::Record}) && !field.has_quoted_word &&
                          !field.fields.empty() && !field.has_more_fields && !field.is_map() &&
                          path.size() < most_flattened_levels && !has_unspellable_field(field);
    if (flattens) {
      add_fields(field, path, wish + '_');
    } else {
      candidates.push_back({&field, std::move(path), wish});
    }
  }

  static bool has_unspellable_field(const FieldProfile& field) {
    return !std::all_of(field.fields.begin(), field.fields.end(),
                        [](const auto& each) { return can_be_spelled(*each); });
  }

  const StreamSpec& spec_;
  const ColumnsWanted& wanted_;
};

}  // namespace

std::string spell_source(const Path& path) {
  std::string text = "$";
  for (const PathStep& step : path) {
    const auto is_plain = [](char c) { return c == '_' || (c > 0 && std::isalnum(c) != 0); };
    if (step.kind != PathStep::Kind::Name) {
      text += step.kind == PathStep::Kind::Each ? "[*]" : concat('[', step.index, ']');
    } else if (!step.name.empty() && std::all_of(step.name.begin(), step.name.end(), is_plain)) {
      text += concat('.', step.name);
    } else {
      text += concat('[', quote_for_database(step.name), ']');
    }
  }
  return text;
}

MappingEntry InferredColumn::entry() const {
  MappingEntry made;
  made.column = made.field_name = name;
  made.source = source;
  made.unit = unit;
  made.unit_inferred = unit != TimeUnit::None;
  made.type_inferred = true;
  return made;
}

Inference::Inference(const StreamSpec& spec) : spec_(spec), root_(std::make_unique<FieldProfile>()) {}

Inference::~Inference() = default;

void Inference::declare(const DeclaredType& schema) {
  if (declared_.insert(&schema).second) root_->declare(schema);
}

void Inference::add(const Value& record, const DeclaredType* schema) {
  pg::check_for_interrupts();
  if (schema != nullptr) declare(*schema);
  if (spec_.format == Format::Csv && record.kind() == Kind::Record) {
    root_->observe_line(record, spec_.options);
  } else {
    root_->observe(record, schema != nullptr, spec_.options);
  }
}

InferredColumns Inference::columns(const ColumnsWanted& wanted) const {
  Flattening flattening(spec_, wanted);
  flattening.add_fields(*root_, {}, {});
  flattening.trim_to_fit();
  const std::vector<Candidate>& candidates = flattening.candidates;

  InferredColumns result{std::vector<InferredColumn>(candidates.size()), flattening.is_partial};
  ColumnNames names(wanted.taken_names);
  // A field that has the very name comes first, and one that needs a number comes last.
  for (const int round : {0, 1, 2}) {
    for (size_t i = 0; i < candidates.size(); ++i) {
      const auto& [field, path, wish] = candidates[i];
      const bool has_turn = round == 2 || (names.is_free(wish) && (round == 1 || field->name == wish));
      if (has_turn && result.columns[i].name.empty())
        result.columns[i] = make_column(*field, path, names.take(wish), spec_);
    }
  }
  return result;
}

InferredColumn Inference::column_at(const Path& path, const std::string& name) const {
  const FieldProfile unknown;
  const FieldProfile* field = root_.get();
  bool gathers = false;
  for (const PathStep& step : path) {
    gathers |= step.kind == PathStep::Kind::Each;
    if (step.kind == PathStep::Kind::Name) {
      field = field->find(step.name);
    } else if (field == root_.get() && step.index < field->fields.size()) {
      field = field->fields[step.index].get();
    } else {
      field = field->items.get();
    }
    if (field == nullptr) field = &unknown;
  }
  InferredColumn column = make_column(*field, path, name, spec_);
  if (gathers)
    column.type = column.type == "jsonb" || column.type.ends_with(']') ? "jsonb" : column.type + "[]";
  return column;
}

}  // namespace kafka_stream
