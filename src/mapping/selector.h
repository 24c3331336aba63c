#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/arena.h"
#include "base/value.h"
#include "mapping/nested_names.h"
#include "mapping/source.h"

namespace kafka_stream {

// Picks every column's value out of a record. Paths share their common starts, so a record is walked once
// however many columns there are.
class Selector {
 public:
  // `positional` lets a first step `[n]` take the record's nth field, as for CSV.
  explicit Selector(bool positional = false);
  ~Selector();

  // Each returns an output's number. `column` is for errors, and is the name tried if `name` is absent.
  // Without one, the output only keeps its field out of the rest; add those last.
  size_t add_name(std::string_view name, std::string_view column);
  size_t add_path(const Path& path, std::string_view column);
  // Has select() refuse a value that is no object on the way to this path, unless an output takes that value.
  void require_objects_along(const Path& path);
  // See FieldMatcher.
  void note_other_column(std::string_view name);

  // Throws if a wanted field is ambiguous. Returns whether the record's names may differ from the last's.
  bool select(const Value& record, Arena& arena);
  // Nothing if the field is absent. A path that runs into a null gives that null.
  const std::optional<Value>& operator[](size_t output) const { return results_[output]; }

  // The last record selected from, less what outputs other than `$` took.
  Value rest(const Value& record, Arena& arena);
  // If not, that is sure to be empty.
  bool may_have_rest() const { return may_have_rest_; }
  // Adds the names of the same fields, dotted where they are nested, up to a limit.
  void list_rest(const Value& record, Arena& arena, std::set<std::string>& names);

  void forget_last_record();
  // Whether paths go on into the JSON in a string, though no schema says that it is a document.
  void set_opens_any_string(bool opens) { opens_any_string_ = opens; }

 private:
  struct Node;
  struct Listing;

  size_t add_output(std::string_view column);
  void find_nested(const Value& record);
  void visit(Node& node, const Value* value, Arena& arena);
  void visit_missing(const Node& node, const Value* null);
  bool is_document(const Value& value) const;
  void visit_names(Node& node, const Value& value, Arena& arena);
  void visit_positions(Node& node, const Value& value, Arena& arena);
  void visit_each(Node& node, const Value& value, Arena& arena);
  void count_repeated_steps(size_t steps);
  Value rest_of(const Node* node, const Value& record, Arena& arena, Listing* listing);

  bool positional_;
  bool opens_any_string_ = false;
  std::unique_ptr<Node> root_;
  std::vector<std::string> columns_;
  std::vector<std::optional<Value>> results_;
  std::vector<std::vector<Value>> gathered_;  // The elements so far of outputs that have a `[*]`.
  NestedNames nested_;
  bool lacks_nested_name_ = false;
  bool may_have_rest_ = false;
  size_t repeated_steps_ = 0;
  bool names_changed_ = false;
};

}  // namespace kafka_stream
