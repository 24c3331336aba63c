#pragma once

#include <string_view>

#include "base/value.h"

namespace kafka_stream {

// 1 or -1 if Debezium writes this count for PostgreSQL's infinity or -infinity, and otherwise 0.
inline int debezium_infinity(std::string_view count, TimeUnit unit) {
  const auto sign = [count](std::string_view positive, std::string_view negative) {
    return count == positive ? 1 : count == negative ? -1 : 0;
  };
  // The server's own two counts of days, moved from 2000 to 1970 with an overflow.
  if (unit == TimeUnit::Days) return sign("-2147472692", "-2147472691");
  // The JDBC driver's two counts, which Debezium divides by 1000 for some columns of milliseconds.
  const int exact = sign("9223372036825200000", "-9223372036832400000");
  return exact != 0 || unit != TimeUnit::Millis ? exact : sign("9223372036825200", "-9223372036832400");
}

}  // namespace kafka_stream
