#pragma once

#include <optional>
#include <string>

#include "catalog/source.h"
#include "kafka/sampler.h"

namespace kafka_stream::catalog {

inline constexpr int64_t most_sampled_messages = 100'000;
inline constexpr size_t most_sampled_bytes = size_t{64} << 20;

// Up to `count` messages, spread over the partitions: the newest, or else the first from a position. One that
// gives offsets selects just those partitions. It waits, in a way that a cancel interrupts, and commits
// nothing.
kafka::Sample sample_topic(const Source& source, int64_t count,
                           const std::optional<std::string>& start_from = std::nullopt);

void warn_if_cut_short(const kafka::Sample& sample);

}  // namespace kafka_stream::catalog
