#include "worker/history.h"

#include <algorithm>

namespace kafka_stream::worker {

void History::add(TimestampTz now, int64 rows, int64 bytes, std::optional<int64> lag) {
  // A clock that has been set back goes on in the latest period.
  const int64 period = std::max(now / length, last_);
  if (first_ == 0) first_ = period;
  for (int64 stale = std::max(last_, period - count) + 1; stale <= period; ++stale)
    samples_.at(stale % count) = {};
  last_ = period;
  Sample& sample = samples_.at(period % count);
  sample.rows += rows;
  sample.bytes += bytes;
  if (lag) sample.lag_plus_one = *lag + 1;
}

std::vector<History::Period> History::periods(TimestampTz now) const {
  std::vector<Period> found;
  const int64 end = std::max(now / length, last_);
  for (int64 period = std::max(first_, end - count + 1); first_ != 0 && period <= end; ++period) {
    const Sample sample = period <= last_ ? samples_.at(period % count) : Sample{};
    found.push_back({period * length, sample.rows, sample.bytes,
                     sample.lag_plus_one == 0 ? std::nullopt : std::optional(sample.lag_plus_one - 1)});
  }
  return found;
}

}  // namespace kafka_stream::worker
