#pragma once

#include "pg/spi.h"

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "load/target.h"
#include "rows/row_batch.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace kafka_stream {

// Hands rows to SQL statements, through kafka_stream.batch_rows() and batch_value(). A row is not copied on
// the way, and is given out only when the statement is ready for it, so a failure can be traced to its row.
class RowFeed {
 public:
  explicit RowFeed(const TargetTable& target);

  // For a statement's FROM clause. `fed.n` is a row's index.
  static constexpr std::string_view source = "(SELECT kafka_stream.batch_rows() AS n) AS fed";
  // SQL for a column of that row. Where the message left it out, this is its default, as in COPY.
  static std::string value_sql(size_t column);

  // SPI must be connected for as long as the plan is used.
  SPIPlanPtr prepare(const std::string& sql) const;
  uint64 execute(SPIPlanPtr plan, std::span<const Row* const> rows);

  // If the last statement failed part of the way through its rows, the one that it was at.
  const Row* row_in_progress() const { return in_progress_; }

  // For the two SQL functions.
  static Datum next_row(FunctionCallInfo fcinfo);
  static Datum value(FunctionCallInfo fcinfo);

 private:
  NullableDatum default_of(size_t column);

  const TargetTable& target_;
  // A null of each column's type. They give batch_value its result type, so no type's name goes into SQL.
  std::vector<pg::Parameter> type_carriers_;
  MemoryContext context_;
  ExprContext* evaluation_ = nullptr;
  std::vector<ExprState*> defaults_;
  std::span<const Row* const> rows_;
  const Row* in_progress_ = nullptr;
};

}  // namespace kafka_stream
