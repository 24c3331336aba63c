#pragma once

#include <optional>
#include <string_view>

#include "base/value.h"

namespace kafka_stream {

inline Value infinite_time(bool is_positive) {
  return Value::string(is_positive ? "infinity" : "-infinity");
}

// PostgreSQL's infinity or -infinity, if Debezium writes this count for it.
inline std::optional<Value> debezium_infinity(std::string_view count, TimeUnit unit) {
  const auto either = [count](std::string_view positive, std::string_view negative) {
    return count == positive || count == negative ? std::optional(infinite_time(count == positive))
                                                  : std::nullopt;
  };
  // The server's own two counts of days, moved from 2000 to 1970 with an overflow.
  // Debezium 3.7 has another for infinity.
  if (unit == TimeUnit::Days && count == "2146033979") return infinite_time(true);
  if (unit == TimeUnit::Days) return either("-2147472692", "-2147472691");
  // In microseconds and nanoseconds, it gives the largest count that there is.
  if (const auto extreme = either("9223372036854775807", "-9223372036854775808")) return extreme;
  // The JDBC driver's two counts, which Debezium divides by 1000 for some columns of milliseconds.
  const std::optional<Value> exact = either("9223372036825200000", "-9223372036832400000");
  return exact || unit != TimeUnit::Millis ? exact : either("9223372036825200", "-9223372036832400");
}

}  // namespace kafka_stream
