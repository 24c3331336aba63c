#pragma once

#include "pg/server.h"

#include <string>
#include <vector>

#include "base/arena.h"
#include "rows/row_batch.h"
#include "rows/target.h"

struct ExprContext;
struct ExprState;

namespace kafka_stream {

// A user's SQL expression over a row's columns and helper fields. Its state lives in the memory context that
// was current when it was made.
class Expression {
 public:
  // The target's `expr`, cast to its type as on assignment.
  static Expression for_target(const Targets& targets, const Target& target);
  static Expression condition(const std::string& sql, const std::string& search_path, const Targets& targets);

  // The targets that it reads.
  const std::vector<size_t>& inputs() const { return inputs_; }

  // The row must have a place for each helper field. The result is copied into `arena`.
  NullableDatum evaluate(const Row& row, Arena& arena);

 private:
  Expression(const std::string& sql, std::string search_path, const Targets& targets, const Target* result);

  void compile(const std::string& sql, const Targets& targets, const Target* result);
  NullableDatum run(const Row& row, Arena& arena);

  // Needed to run it too, as the functions that it calls look up their own names then.
  std::string search_path_;
  std::vector<size_t> inputs_;
  ExprState* state_ = nullptr;
  ExprContext* context_ = nullptr;
  int16 result_length_ = 0;
  bool result_by_value_ = false;
};

struct ColumnDefault {
  NullableDatum datum;
  bool is_known;  // It is NULL and not known if it is volatile, or is that of the table behind a view.
};

// In the current memory context.
ColumnDefault evaluate_default(Oid relation, size_t column);

}  // namespace kafka_stream
