#pragma once

#include "pg/server.h"

#include <array>
#include <optional>
#include <vector>

extern "C" {
#include "datatype/timestamp.h"
}

namespace kafka_stream::worker {

// What a stream has loaded in each ten seconds of the last hour. It lives in shared memory, and all zeros is
// a valid empty one.
class History {
 public:
  struct Period {
    TimestampTz start;
    int64 rows;
    int64 bytes;
    std::optional<int64> lag;  // The last that was known in it.
  };

  void add(TimestampTz now, int64 rows, int64 bytes, std::optional<int64> lag);
  // From its first period to now, oldest first.
  std::vector<Period> periods(TimestampTz now) const;
  int64 last_period() const { return last_; }

 private:
  static constexpr int64 length = 10 * USECS_PER_SEC;
  static constexpr int64 count = 360;

  struct Sample {
    int64 rows;
    int64 bytes;
    int64 lag_plus_one;
  };

  int64 first_;
  int64 last_;
  std::array<Sample, count> samples_;
};

}  // namespace kafka_stream::worker
