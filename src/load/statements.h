#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/stream_spec.h"
#include "load/key.h"
#include "load/key_range.h"
#include "load/row_feed.h"
#include "load/target.h"

namespace kafka_stream {

// Which columns some rows supply: one character a column, so that it can name a plan.
class Shape {
 public:
  Shape(Rows rows, size_t column_count);

  bool any_has(size_t column) const { return marks_[column] != '-'; }
  bool all_have(size_t column) const { return marks_[column] == '+'; }
  const std::string& name() const { return marks_; }

 private:
  std::string marks_;
};

// The text of the statements that read a RowFeed. What they return is the fed row's index, and then the
// target's columns if the stream has `then`.
class Statements {
 public:
  // Checks the options that concern the mode.
  Statements(const TargetTable& target, const StreamSpec& spec, const std::optional<Key>& key);

  // With `resolving_conflicts`, the rows must all be of one shape.
  std::string insert(const Shape& shape, bool resolving_conflicts, bool always_returns) const;
  // Empty if the rows could change nothing.
  std::string update(const Shape& shape) const;
  std::string remove() const;
  std::string remove_all() const;
  // The rows whose key exists, with these of its stored columns.
  std::string find(const std::vector<size_t>& columns, bool locks) const;
  // The same, with the chunk that holds each.
  std::string locate() const;
  // The same as find(), from an UPDATE that changes nothing.
  std::string touch(const std::vector<size_t>& columns) const;

  // Those that join to the target take its parameters.
  const KeyRange& range() const { return range_; }

  // Whether the row has anything to update with.
  bool has_change(const Row& row) const;
  // Whether an update can pass over a row that it has found.
  bool is_conditional() const { return version_column_ || spec_.mode != Mode::Upsert; }
  bool has_rest_column() const { return !rest_columns_.empty(); }
  std::optional<size_t> version_column() const { return version_column_; }

  // Joins `stored` to a RowFeed::source_with() the key's columns.
  static std::string match(const TargetTable& target, const Key& key);

 private:
  struct Change {
    std::vector<std::string> assignments;
    std::string condition;
  };

  template <typename NewValue, typename IsPresent>
  Change change(const Shape& shape, NewValue new_value, IsPresent is_present) const;
  std::string keys() const { return RowFeed::source_with(target_, key().columns()); }
  std::string matches() const { return match(target_, key()) + range_.sql(); }
  std::string select(const std::string& list) const;
  std::string index_with(const std::vector<size_t>& columns) const;
  std::string returning(std::string_view index, bool is_needed) const;
  const Key& key() const;
  bool is_updated(size_t column) const;

  const TargetTable& target_;
  const StreamSpec& spec_;
  const std::optional<Key>& key_;
  const KeyRange range_;
  std::optional<size_t> version_column_;
  std::set<size_t> rest_columns_;
};

}  // namespace kafka_stream
