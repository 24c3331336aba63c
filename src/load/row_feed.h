#pragma once

#include "pg/spi.h"

#include <span>
#include <string>
#include <vector>

#include "load/target.h"
#include "rows/row_batch.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace kafka_stream {

using Rows = std::span<const Row* const>;

// Hands rows to SQL statements, through kafka_stream.batch_rows() and its companions. A row is not copied on
// the way, and is given out only when the statement is ready for it, so a failure can be traced to its row.
class RowFeed {
 public:
  explicit RowFeed(const TargetTable& target);

  // For a statement's FROM clause. `fed.n` is a row's index.
  static constexpr std::string_view source = "(SELECT kafka_stream.batch_rows() AS n) AS fed";
  // The same for use in joins, with these columns as fed.c0, fed.c1 and so on by their own numbers. Whether
  // the message had one of `optional` is in fed.has0 and so on.
  static std::string source_with(const TargetTable& target, const std::vector<size_t>& columns,
                                 const std::vector<size_t>& optional = {});

  // SQL for a column of that row. Where the message left it out, `value` is its default, as in COPY, and
  // `field` is what the Row holds.
  static std::string value_sql(const TargetTable& target, size_t column);
  static std::string field_sql(const TargetTable& target, size_t column);
  static std::string has_sql(size_t column);

  // SPI must be connected for as long as the plan is used. `bounds` are a KeyRange's parameters.
  SPIPlanPtr prepare(const std::string& sql, const std::vector<pg::Parameter>& bounds = {}) const;
  // Whatever the statement returns is in SPI_tuptable.
  uint64 execute(SPIPlanPtr plan, Rows rows, const std::vector<pg::Parameter>& bounds = {});
  // Runs a SELECT that has no parameters, under the active snapshot and within the current command.
  void send(SPIPlanPtr plan, Rows rows, DestReceiver* receiver);

  // If the last statement failed part of the way through its rows, the one that it was at.
  const Row* row_in_progress() const { return in_progress_; }
  void forget_progress() { in_progress_ = nullptr; }
  // For a receiver that goes back to a row that it was given earlier.
  void note_progress(const Row* row) { in_progress_ = row; }

  // Evaluates it anew. This is plain server code.
  NullableDatum default_of(size_t column);
  NullableDatum value_of(const Row& row, size_t column) {
    // An absent column that is not null holds its default already.
    return !row.nulls[column] || row.has(column) ? NullableDatum{row.values[column], row.nulls[column]}
                                                 : default_of(column);
  }

  // For the SQL functions.
  static Datum next_row(FunctionCallInfo fcinfo);
  static Datum value(FunctionCallInfo fcinfo);
  static Datum field(FunctionCallInfo fcinfo);
  static Datum has(FunctionCallInfo fcinfo);

 private:
  template <typename Run>
  void while_feeding(Rows rows, size_t bounded_columns, Run run);
  static const Row& row_asked_for(FunctionCallInfo fcinfo);
  static void check_result_type(FunctionCallInfo fcinfo);

  const TargetTable& target_;
  // A null of each column's type. They give the functions their result types, so no type's name goes into
  // SQL.
  std::vector<pg::Parameter> type_carriers_;
  MemoryContext context_;
  ExprContext* evaluation_ = nullptr;
  std::vector<ExprState*> defaults_;
  Rows rows_;
  const Row* in_progress_ = nullptr;
};

}  // namespace kafka_stream
