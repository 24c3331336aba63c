#include "worker/dead_versions.h"

#include <gtest/gtest.h>

namespace kafka_stream::worker {
namespace {

using namespace std::chrono_literals;

TEST(DeadVersions, AskForNoNoticeablePauseWithoutAnOldSnapshot) {
  DeadVersions versions;
  for (uint64_t transaction = 10; transaction < 100'000; ++transaction) {
    versions.note_commit({transaction, transaction - 3}, 200);
    ASSERT_LT(versions.pause(), 20ms);
  }
}

TEST(DeadVersions, GrowWithTheSquareRootOfASnapshotsAgeAndGoWithIt) {
  DeadVersions versions;
  uint64_t transaction = 10;
  std::chrono::microseconds age{};
  const auto count_at = [&](std::chrono::hours wanted) {
    for (; age < wanted; age += std::max<std::chrono::microseconds>(20ms, versions.pause()))
      versions.note_commit({++transaction, 10}, 200);
    return static_cast<double>(versions.count());
  };
  const double after_an_hour = count_at(1h);
  EXPECT_NEAR(count_at(100h) / after_an_hour, 10, 0.1);

  ++transaction;
  versions.note_commit({transaction, transaction}, 200);
  EXPECT_EQ(versions.count(), 200);
}

}  // namespace
}  // namespace kafka_stream::worker
