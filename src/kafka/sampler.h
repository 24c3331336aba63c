#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "kafka/range_reader.h"

namespace kafka_stream::kafka {

struct Sample {
  std::unique_ptr<Arena> arena = std::make_unique<Arena>();
  std::vector<Message> messages;  // By topic, partition and offset.
  bool is_cut_short = false;      // By the limit in bytes.
};

// Picks messages from one end of some ranges, as evenly from each as they allow. Offsets only bound how many
// messages a range has, so it reads in rounds, each reaching further into the ranges that fell short.
class Sampler {
 public:
  enum class End { First, Last };

  // The reader must outlive this.
  Sampler(RangeReader& reader, const Ranges& ranges, End end, const GatherLimits& limits);

  // As Request::poll, but `pause` is called between chunks, and may throw.
  std::optional<Sample> poll(const std::function<void()>& pause);

 private:
  struct Share {
    size_t most() const { return held.size() + static_cast<size_t>(unread.width()); }

    Range unread;
    std::deque<Message> held;
    // Of this round: what it has found so far, and how many it looks for.
    std::deque<Message> found;
    size_t wanted = 0;
    Range reading;
    int64_t offsets_per_message = 1;
  };

  bool begin_round();
  size_t even_share() const;
  void take(const Message& message);
  bool has_found_enough() const;
  void end_round();
  void drop_surplus();
  void repack();
  Sample finish();

  RangeReader& reader_;
  const End end_;
  const GatherLimits limits_;
  std::deque<std::pair<Partition, Range>> reserve_;
  std::map<Partition, Share> shares_;
  bool is_in_round_ = false;
  Sample sample_;
  size_t bytes_ = 0;
  size_t dropped_bytes_ = 0;
};

}  // namespace kafka_stream::kafka
