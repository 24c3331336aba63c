#pragma once

#include "convert/target.h"

#include "convert/decimal.h"

extern "C" {
#include "datatype/timestamp.h"
}

namespace kafka_stream::convert {

// A reading of a clock. With an offset it is an instant; without one it belongs to no zone.
struct Moment {
  int64_t day = 0;  // Since 2000-01-01.
  // Each of these may reach its next whole unit, as 24:00:00, a leap second or a rounded fraction does.
  int32_t second = 0;
  int32_t micro = 0;
  std::optional<int32_t> offset;  // Seconds east of UTC.
  int infinite = 0;               // 1 or -1 for infinity, in which case the rest means nothing.

  static Moment from_micros(Int128 since_2000, std::optional<int32_t> offset);

  int64_t time_of_day() const { return second * USECS_PER_SEC + micro; }
  Int128 clock_micros() const { return Int128{day} * USECS_PER_DAY + time_of_day(); }
};

// Rounds half away from zero, as the time types do for their declared precision.
Int128 round_to_precision(Int128 micros, int32 typmod);

// The common spellings of ISO 8601, which need no server call. Each returns whether `text` is one.
bool parse_iso_timestamp(std::string_view text, Moment& moment);
bool parse_iso_time(std::string_view text, Moment& moment);

// How many leading digits spell a likely YYYYMMDD[HH[MM[SS]]], which `moment` then holds; 0 if none do.
size_t parse_compact_timestamp(std::string_view digits, Moment& moment);

// Any other spelling that PostgreSQL knows, unless it has two readings or depends on the present time.
Moment read_timestamp_text(const Value& value, const Target& target, Arena& arena);
Moment read_time_text(const Value& value, const Target& target, Arena& arena);

}  // namespace kafka_stream::convert
