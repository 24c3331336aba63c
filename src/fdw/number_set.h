#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace kafka_stream::fdw {

// Whole numbers, held as runs that are sorted and do not overlap.
class NumberSet {
 public:
  struct Run {
    int64_t first = INT64_MIN;
    int64_t last = INT64_MAX;
  };

  // All numbers.
  NumberSet() : runs_(1) {}

  // Those in any of the runs, and in the gaps between them that are no wider than `bridged`.
  explicit NumberSet(std::vector<Run> runs, uint64_t bridged = 0) {
    std::sort(runs.begin(), runs.end(), [](Run left, Run right) { return left.first < right.first; });
    for (const Run run : runs) {
      if (run.first > run.last) continue;
      if (runs_.empty() ||
          (run.first > runs_.back().last &&
           static_cast<uint64_t>(run.first) - static_cast<uint64_t>(runs_.back().last) > bridged)) {
        runs_.push_back(run);
      } else {
        runs_.back().last = std::max(runs_.back().last, run.last);
      }
    }
  }

  const std::vector<Run>& runs() const { return runs_; }

  bool contains(int64_t number) const {
    const auto found =
        std::partition_point(runs_.begin(), runs_.end(), [&](Run run) { return run.last < number; });
    return found != runs_.end() && found->first <= number;
  }

  void intersect(const NumberSet& other) {
    std::vector<Run> common;
    auto theirs = other.runs_.begin();
    for (auto ours = runs_.begin(); ours != runs_.end() && theirs != other.runs_.end();) {
      const Run both{std::max(ours->first, theirs->first), std::min(ours->last, theirs->last)};
      if (both.first <= both.last) common.push_back(both);
      if (ours->last < theirs->last) {
        ++ours;
      } else {
        ++theirs;
      }
    }
    runs_ = std::move(common);
  }

 private:
  std::vector<Run> runs_;
};

}  // namespace kafka_stream::fdw
