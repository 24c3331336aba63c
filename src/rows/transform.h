#pragma once

#include "pg/server.h"

#include <optional>
#include <vector>

#include "rows/expression.h"
#include "rows/row_builder.h"

namespace kafka_stream {

// The SQL that a row passes through: the mapping's `expr` entries and the option `filter`.
class Transform {
 public:
  // `targets` must outlive this.
  Transform(const StreamSpec& spec, const Targets& targets);

  // Computes the row's computed columns, unless it returns false because the filter drops the row.
  bool apply(Row& row, Arena& arena) { return (computed_.empty() && !filter_) || run(row, arena); }

  std::vector<ComputedColumn> computed_columns() const;
  NullableDatum compute(size_t column, const Row& row, Arena& arena);

 private:
  struct Computed {
    size_t target;
    Expression expression;
  };

  bool run(Row& row, Arena& arena);
  bool passes_filter(const Row& row, Arena& arena);

  const Targets& targets_;
  std::vector<Computed> computed_;
  std::optional<Expression> filter_;
  // Otherwise the filter goes first, and so can shield an expression from rows that would make it fail.
  bool filter_reads_computed_ = false;
};

}  // namespace kafka_stream
