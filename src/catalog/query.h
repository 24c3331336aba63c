#pragma once

#include "pg/datum.h"

#include <optional>
#include <vector>

// The one way to the extension's tables: fixed SQL, run as the extension's owner under a pinned search_path.
// No user code runs meanwhile. Whoever calls this has checked the caller's rights.
namespace kafka_stream::catalog {

bool is_installed();

// One row of a result, read from left to right.
class Record {
 public:
  explicit Record(std::vector<NullableDatum> columns) : columns_(std::move(columns)) {}

  template <typename T>
  std::optional<T> next_optional() {
    return pg::from_nullable<T>(columns_.at(next_++));
  }

  template <typename T>
  T next() {
    return next_optional<T>().value_or(T{});
  }

 private:
  std::vector<NullableDatum> columns_;
  size_t next_ = 0;
};

// `sql` must be a string literal, as its plan is kept under its address. The statement sees all that has
// committed whatever the isolation level, as a system catalog's would: stream locks keep changes apart.
std::vector<Record> run(const char* sql, const std::vector<pg::Parameter>& parameters);

template <typename... Parameters>
std::vector<Record> query(const char* sql, const Parameters&... parameters) {
  return run(sql, {pg::to_parameter(parameters)...});
}

}  // namespace kafka_stream::catalog
