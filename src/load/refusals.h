#pragma once

#include "base/error.h"
#include "base/text.h"
#include "load/target.h"

// Writes that the server would let pass, and that would leave the target wrong.
namespace kafka_stream {

// UPDATE and DELETE pass over such a row without a word.
inline Error forbidden_by_policy(std::string_view action, const TargetTable& target) {
  return {sqlstate::check_option_violation, concat("a row security policy of ", target.name,
                                                   " does not let the stream ", action, " the stored row")};
}

inline Error nothing_stored() {
  return Error(sqlstate::data_exception,
               "change event leaves out an unchanged value, and the target has no row to keep it from")
      .with_detail(
          "Debezium does that for large values. The row may predate the stream, or its key may have changed.")
      .with_hint("Give the source table REPLICA IDENTITY FULL, and have Debezium snapshot the row again.");
}

}  // namespace kafka_stream
