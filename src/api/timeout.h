#pragma once

#include "pg/guard.h"

#include <algorithm>
#include <chrono>

extern "C" {
#include "utils/timestamp.h"
}

namespace kafka_stream {

inline std::chrono::milliseconds timeout_argument(FunctionCallInfo fcinfo, int index) {
  if (PG_ARGISNULL(index)) throw Error(sqlstate::null_not_allowed, "argument \"timeout\" must not be null");
  const Interval& interval = *PG_GETARG_INTERVAL_P(index);
  constexpr double millis_per_day = SECS_PER_DAY * 1000.0;
  constexpr double century = 36525 * millis_per_day;
  const double millis =
      static_cast<double>(interval.time) / 1000 +
      (interval.day + static_cast<double>(interval.month) * DAYS_PER_MONTH) * millis_per_day;
  return std::chrono::milliseconds(static_cast<int64_t>(std::clamp(millis, 0.0, century)));
}

}  // namespace kafka_stream
