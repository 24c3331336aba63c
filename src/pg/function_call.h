#pragma once

#include "pg/guard.h"

#include <optional>
#include <string>
#include <vector>

#include "pg/datum.h"

extern "C" {
#include "access/tupdesc.h"
#include "utils/tuplestore.h"
}

namespace kafka_stream::pg {

// The arguments of a SQL-callable function.
class Arguments {
 public:
  explicit Arguments(FunctionCallInfo call_info);

  template <typename T>
  std::optional<T> optional(int index) const {
    return from_nullable<T>(call_info_->args[index]);
  }

  template <typename T>
  T required(int index, std::string_view name) const {
    if (std::optional<T> given = optional<T>(index)) return std::move(*given);
    throw missing(name);
  }

 private:
  static Error missing(std::string_view name);

  FunctionCallInfo call_info_;
};

// The rows that a set-returning function gives back. The function itself then returns 0.
class ResultSet {
 public:
  explicit ResultSet(FunctionCallInfo call_info);

  void add_row(Datum* values, bool* nulls);

  template <typename... Columns>
  void add(const Columns&... columns) {
    add_columns({to_parameter(columns).datum...});
  }

 private:
  void add_columns(const std::vector<NullableDatum>& columns);

  Tuplestorestate* store_;
  TupleDesc descriptor_;
};

}  // namespace kafka_stream::pg
