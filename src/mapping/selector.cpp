#include "mapping/selector.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "format/decoder.h"
#include "format/json.h"
#include "mapping/field_matcher.h"

namespace kafka_stream {
namespace {

constexpr size_t most_listed_names = 100;
constexpr size_t longest_listed_name = 100;

Error ambiguous(const Field& first, const Field& second, const std::string& column) {
  Error error(sqlstate::data_exception, {});
  error.column = column;
  if (first.name == second.name) {
    error.message = concat("field ", in_quotes(first.name), " is ambiguous, as it appears more than once");
  } else {
    error.message =
        concat("fields ", in_quotes(first.name), " and ", in_quotes(second.name), " are ambiguous");
    error.detail = "Both match the column when case and word separators are ignored.";
    error.hint = "Give the column a source in the mapping.";
  }
  return error;
}

// Some languages write an empty object as [].
bool is_lost_as_an_object(const Value& value) {
  return value.kind() != Kind::Record && (value.kind() != Kind::Array || !value.items().empty());
}

Error no_longer_an_object(const std::string& column) {
  Error error(sqlstate::data_exception, "the field that held it was an object, and is something else here");
  error.column = column;
  error.hint = "To keep both kinds, add a jsonb column, and map it to that field with kafka_mapping_set.";
  return error;
}

}  // namespace

// The place in a record that some path's first steps lead to.
struct Selector::Node {
  bool repeated = false;  // It is beneath a `[*]`, and is visited for each element.
  bool must_be_object = false;
  // Set if all that a visit would do is to give the value to this output.
  static constexpr size_t none = SIZE_MAX;
  size_t sole_output = none;
  std::vector<size_t> outputs;
  // The outputs here and beneath, by whether a further `[*]` is on the way to them.
  std::vector<size_t> single_outputs;
  std::vector<size_t> array_outputs;

  FieldMatcher matcher;
  std::vector<std::unique_ptr<Node>> by_slot;
  std::map<size_t, std::unique_ptr<Node>> by_position;
  std::unique_ptr<Node> each;

  std::unique_ptr<Node>& slot(uint32_t number) {
    if (number == by_slot.size()) by_slot.emplace_back();
    return by_slot[number];
  }

  void add_output(size_t output) {
    const bool is_sole = outputs.empty() && !repeated && by_slot.empty() && by_position.empty() && !each;
    sole_output = is_sole ? output : none;
    outputs.push_back(output);
  }

  Node& child(const PathStep& step) {
    sole_output = none;
    if (step.kind == PathStep::Kind::Name) return made(slot(matcher.want_exactly(step.name)), repeated);
    if (step.kind == PathStep::Kind::Index) return made(by_position[step.index], repeated);
    return made(each, true);
  }

  static Node& made(std::unique_ptr<Node>& node, bool repeated) {
    if (!node) node = std::make_unique<Node>();
    node->repeated = repeated;
    return *node;
  }

  size_t any_output() const {
    return single_outputs.empty() ? array_outputs.front() : single_outputs.front();
  }

  bool takes_all_of(const Value& value) const {
    return !outputs.empty() || value.is_null() ||
           (value.kind() == Kind::Array && (each || !by_position.empty()));
  }
};

struct Selector::Listing {
  std::set<std::string>& names;
  std::string prefix;

  void add(std::string_view name) {
    if (names.size() >= most_listed_names) return;
    const std::string dotted = concat(prefix, clip(name, longest_listed_name));
    names.emplace(clip(dotted, longest_listed_name));
  }
};

Selector::Selector(bool positional) : positional_(positional), root_(std::make_unique<Node>()) {}

Selector::~Selector() = default;

size_t Selector::add_output(std::string_view column) {
  columns_.emplace_back(column);
  results_.emplace_back();
  gathered_.emplace_back();
  return columns_.size() - 1;
}

size_t Selector::add_name(std::string_view name, std::string_view column) {
  const size_t output = add_output(column);
  Node& node = Node::made(root_->slot(root_->matcher.want_column(name, column)), false);
  node.add_output(output);
  node.single_outputs.push_back(output);
  if (!positional_) nested_.want(name, output);
  return output;
}

size_t Selector::add_path(const Path& path, std::string_view column) {
  const auto is_each = [](const PathStep& step) { return step.kind == PathStep::Kind::Each; };
  const size_t output = add_output(column);
  if (column.empty() && !path.empty() && path[0].kind == PathStep::Kind::Name)
    root_->matcher.note_spare(path[0].name);
  Node* node = root_.get();
  for (auto step = path.begin(); step != path.end(); ++step) {
    node = &node->child(*step);
    (std::any_of(step + 1, path.end(), is_each) ? node->array_outputs : node->single_outputs)
        .push_back(output);
  }
  node->add_output(output);
  if (path.size() > 1 && path[1].kind == PathStep::Kind::Name) nested_.note_object(path[0].name);
  return output;
}

void Selector::require_objects_along(const Path& path) {
  Node* node = root_.get();
  for (const PathStep& step : path) {
    node->must_be_object |= step.kind == PathStep::Kind::Name;
    node = &node->child(step);
  }
}

void Selector::note_other_column(std::string_view name) {
  root_->matcher.note_other_column(name);
}

void Selector::forget_last_record() {
  root_->matcher.forget_last_record();
}

bool Selector::select(const Value& record, Arena& arena) {
  std::fill(results_.begin(), results_.end(), std::nullopt);
  if (std::exchange(repeated_steps_, 0) > 0) {
    for (std::vector<Value>& elements : gathered_) elements.clear();
  }
  if (root_->by_slot.empty() && record.kind() == Kind::Record) {
    names_changed_ |= root_->matcher.match(record.fields());
  }
  may_have_rest_ = root_->by_slot.empty();
  visit(*root_, &record, arena);
  if (names_changed_ || lacks_nested_name_) find_nested(record);
  return std::exchange(names_changed_, false);
}

void Selector::find_nested(const Value& record) {
  nested_.forget_found();
  lacks_nested_name_ = std::any_of(nested_.outputs().begin(), nested_.outputs().end(),
                                   [&](size_t output) { return !results_[output]; });
  if (!lacks_nested_name_ || record.kind() != Kind::Record) return;
  const auto ambiguity = nested_.find(record.fields(), results_);
  if (ambiguity && !columns_[ambiguity->output].empty())
    throw ambiguous(*ambiguity->first, *ambiguity->second, columns_[ambiguity->output]);
}

// Many paths through a long array multiply, and could use far more time and memory than the message's size.
void Selector::count_repeated_steps(size_t steps) {
  repeated_steps_ += steps;
  if (repeated_steps_ > max_expanded_bytes / sizeof(Value) / 2) throw expands_too_far();
}

void Selector::visit(Node& node, const Value* value, Arena& arena) {
  if (value == nullptr || value->is_null()) return visit_missing(node, value);
  if (node.repeated) {
    count_repeated_steps(std::max<size_t>(1, node.outputs.size()));
    for (const size_t output : node.outputs) gathered_[output].push_back(*value);
  } else {
    for (const size_t output : node.outputs) results_[output] = *value;
  }
  if (node.by_slot.empty() && node.by_position.empty() && !node.each) return;
  const Value whole = &node != root_.get() && is_document(*value) ? parse_json(value->text(), arena) : *value;
  if (!node.by_slot.empty()) visit_names(node, whole, arena);
  may_have_rest_ |= !node.repeated && node.by_slot.empty() && value->kind() != Kind::Array;
  if (!node.by_position.empty()) visit_positions(node, whole, arena);
  if (node.each) visit_each(node, whole, arena);
}

// Debezium sends a JSON column as a string. Outside CSV, only that type makes a field Untyped.
bool Selector::is_document(const Value& value) const {
  if (positional_ || value.kind() != Kind::String) return false;
  if (value.logical() != Logical::Untyped && !opens_any_string_) return false;
  const std::string_view text = trim(value.text());
  return text.starts_with('{') || text.starts_with('[');
}

void Selector::visit_missing(const Node& node, const Value* null) {
  if (node.repeated) {
    // A null element keeps the arrays of sibling paths in step.
    count_repeated_steps(std::max<size_t>(1, node.single_outputs.size()));
    for (const size_t output : node.single_outputs) gathered_[output].emplace_back();
  } else if (null != nullptr) {
    for (const size_t output : node.single_outputs) results_[output] = *null;
    for (const size_t output : node.array_outputs) results_[output] = *null;
  }
}

void Selector::visit_names(Node& node, const Value& value, Arena& arena) {
  if (node.must_be_object && node.outputs.empty() && is_lost_as_an_object(value)) {
    throw no_longer_an_object(columns_[node.any_output()]);
  }
  const std::span<const Field> fields =
      value.kind() == Kind::Record ? value.fields() : std::span<const Field>();
  if (node.matcher.match(fields) && !node.repeated) names_changed_ = true;
  may_have_rest_ |= !node.repeated && (node.matcher.leaves_any() || value.kind() != Kind::Record);
  for (uint32_t slot = 0; slot < node.by_slot.size(); ++slot) {
    Node& child = *node.by_slot[slot];
    const FieldMatcher::Match& match = node.matcher[slot];
    if (match.rival != FieldMatcher::none && !columns_[child.any_output()].empty()) {
      throw ambiguous(fields[match.field], fields[match.rival], columns_[child.any_output()]);
    }
    const Value* found = match.field == FieldMatcher::none ? nullptr : &fields[match.field].value;
    if (found != nullptr && child.sole_output != Node::none) {
      results_[child.sole_output] = *found;
    } else {
      visit(child, found, arena);
    }
  }
}

void Selector::visit_positions(Node& node, const Value& value, Arena& arena) {
  const bool in_fields = positional_ && &node == root_.get();
  for (const auto& [position, child] : node.by_position) {
    const Value* element = nullptr;
    if (in_fields && position < value.fields().size()) element = &value.fields()[position].value;
    if (value.kind() == Kind::Array && position < value.items().size()) element = &value.items()[position];
    visit(*child, element, arena);
  }
}

void Selector::visit_each(Node& node, const Value& value, Arena& arena) {
  if (value.kind() != Kind::Array) return;
  for (const Value& element : value.items()) visit(*node.each, &element, arena);
  if (node.repeated) return;  // The elements join those of the outer array.
  for (const std::vector<size_t>* outputs : {&node.each->single_outputs, &node.each->array_outputs}) {
    for (const size_t output : *outputs) {
      results_[output] = Value::array(arena.copy(std::span<const Value>(gathered_[output])));
    }
  }
}

Value Selector::rest(const Value& record, Arena& arena) {
  return rest_of(root_.get(), record, arena, nullptr);
}

void Selector::list_rest(const Value& record, Arena& arena, std::set<std::string>& names) {
  Listing listing{names, {}};
  if (names.size() < most_listed_names) rest_of(root_.get(), record, arena, &listing);
}

Value Selector::rest_of(const Node* node, const Value& record, Arena& arena, Listing* listing) {
  struct Use {
    bool whole = false;
    const Node* parts = nullptr;
  };
  const std::span<const Field> fields = record.fields();
  Use* uses = arena.allocate_array<Use>(fields.size());
  std::uninitialized_fill_n(uses, fields.size(), Use{});
  const auto note_use = [&](size_t field, const Node& child) {
    if (field >= fields.size()) return;
    const Value& value = fields[field].value;
    if (child.takes_all_of(value)) uses[field].whole = true;
    if (uses[field].whole || child.by_slot.empty()) return;
    if (value.kind() == Kind::Record) uses[field].parts = &child;
    // A document in a string is left whole, unless nothing is left of it.
    if (!is_document(value)) return;
    const Value opened = parse_json(value.text(), arena);
    uses[field].whole =
        opened.kind() == Kind::Record && rest_of(&child, opened, arena, nullptr).fields().empty();
  };
  // An object has no node if only nested names lead into it.
  for (uint32_t slot = 0; node != nullptr && slot < node->by_slot.size(); ++slot)
    note_use(node->matcher[slot].field, *node->by_slot[slot]);
  if (node != nullptr && positional_) {
    for (const auto& [position, child] : node->by_position) note_use(position, *child);
  }

  auto* left = arena.allocate_array<Field>(fields.size());
  size_t count = 0;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (uses[i].whole || nested_.took(fields[i])) continue;
    Field field = fields[i];
    if (uses[i].parts != nullptr || nested_.took_part_of(fields[i])) {
      std::optional<Listing> nested;
      if (listing != nullptr)
        nested.emplace(Listing{listing->names, concat(listing->prefix, field.name, '.')});
      field.value = rest_of(uses[i].parts, field.value, arena, nested ? &*nested : nullptr);
      if (field.value.fields().empty()) continue;
    } else if (listing != nullptr) {
      listing->add(field.name);
    }
    std::construct_at(left + count++, field);
  }
  return Value::record({left, count});
}

}  // namespace kafka_stream
