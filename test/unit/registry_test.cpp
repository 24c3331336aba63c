#include <gtest/gtest.h>

#include "registry/lru.h"
#include "registry/miss.h"

namespace kafka_stream::registry {
namespace {

using namespace std::chrono_literals;
using Verdict = Miss::Verdict;

Instant at(int seconds) {
  constexpr int64_t start_ms = 1'800'000'000'000;
  return {Miss::Clock::time_point(1h + std::chrono::seconds(seconds)), start_ms + int64_t{seconds} * 1000};
}

void deny(Miss& miss, int seconds) {
  miss.record_denial(at(seconds), at(seconds).steady);
}

TEST(Miss, OnlyADenialGivenOnceTheMessageIsOldCounts) {
  Miss miss;
  deny(miss, 59);
  EXPECT_EQ(miss.judge(at(0).unix_ms, at(70)), Verdict::TooYoung);
  deny(miss, 70);
  EXPECT_EQ(miss.judge(at(11).unix_ms, at(70)), Verdict::TooYoung);
  EXPECT_EQ(miss.judge(at(10).unix_ms, at(70)), Verdict::Denied);
}

TEST(Miss, AUselessTimestampWaitsOneMinute) {
  for (const std::optional<int64_t> timestamp : {std::optional<int64_t>(), {-1}, {INT64_MIN}, {INT64_MAX}}) {
    Miss miss;
    deny(miss, 0);
    deny(miss, 59);
    EXPECT_EQ(miss.judge(timestamp, at(59)), Verdict::TooYoung);
    deny(miss, 60);
    EXPECT_EQ(miss.judge(timestamp, at(60)), Verdict::Denied);
  }
}

TEST(Miss, ADenialAwaitsABusyWorkerAndThenExpires) {
  Miss miss;
  deny(miss, 100);
  EXPECT_EQ(miss.judge(0, at(130)), Verdict::Denied);
  EXPECT_EQ(miss.judge(0, at(132)), Verdict::Unknown);
}

TEST(Miss, AFailureVoidsADenialAndBacksOff) {
  Miss miss;
  deny(miss, 0);
  for (const auto backoff : {250ms, 500ms, 1000ms, 2000ms, 3000ms, 3000ms}) {
    miss.record_failure({sqlstate::connection_failure, "down"}, at(1).steady);
    EXPECT_EQ(miss.ask_again_at(), at(1).steady + backoff);
  }
  EXPECT_EQ(miss.judge(0, at(30)), Verdict::Failed);
  EXPECT_EQ(miss.judge_for_call(at(30).steady), Verdict::Unknown);
}

TEST(Lru, ForgetsTheLeastRecentlyUsedByNumberAndBySize) {
  Lru<int, int> cache(2, 100);
  cache.put(1, 1, 10);
  cache.put(2, 2, 10);
  cache.find(1);
  cache.put(3, 3, 10);
  EXPECT_EQ(cache.find(2), nullptr);
  EXPECT_NE(cache.find(1), nullptr);
  cache.put(4, 4, 500);
  EXPECT_EQ(cache.find(1), nullptr);
  EXPECT_NE(cache.find(4), nullptr);
}

}  // namespace
}  // namespace kafka_stream::registry
