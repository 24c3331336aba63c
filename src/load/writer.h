#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "load/row_feed.h"
#include "load/target.h"
#include "rows/row_batch.h"

namespace kafka_stream {

// Applies rows to a target as the current role. It lives within one connection to SPI.
class Writer {
 public:
  explicit Writer(const TargetTable& target) : target_(target), feed_(target) {}

  // Applies all of the rows, in order, and checks deferred constraints. If it throws, roll back.
  void write(std::span<const Row* const> rows);

  // After a failure, the row that probably caused it, if that is known.
  const Row* suspect() const { return feed_.row_in_progress(); }

 private:
  void insert(std::span<const Row* const> rows);
  SPIPlanPtr plan_of(const std::string& sql);

  const TargetTable& target_;
  RowFeed feed_;
  // A plan kept for longer than a batch could read the wrong column after DDL.
  std::map<std::string, SPIPlanPtr> plans_;
  bool constraints_are_immediate_ = false;
};

}  // namespace kafka_stream
