// On librdkafka's mock cluster, which can lose its broker or its oldest messages at a chosen moment.

#include "kafka/range_reader.h"

#include <gtest/gtest.h>
#include <poll.h>

#include <numeric>

#include "kafka/survey.h"
#include "mock_cluster.h"

namespace kafka_stream::kafka {
namespace {

using namespace std::chrono_literals;

class RangeReading : public testing::Test {
 protected:
  rd_kafka_mock_cluster_t* cluster() const { return cluster_.get(); }
  void produce(int count, size_t bytes) const { cluster_.produce(count, bytes); }

  RangeReader::Connect connector() const {
    return [this](Properties tuning) { return Client::open(overlay(std::move(tuning), cluster_.brokers())); };
  }

 private:
  MockCluster cluster_{1, 1};
};

constexpr size_t prefetch_bytes = size_t{1} << 20;
constexpr GatherLimits limits{7, SIZE_MAX};

std::vector<int64_t> read_offsets(
    RangeReader& reader, Range range, const std::function<void()>& after_chunk = [] {}) {
  reader.start({{{"items", 0}, range}});
  std::vector<int64_t> offsets;
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (std::chrono::steady_clock::now() < deadline) {
    if (const auto chunk = reader.poll(limits)) {
      if (chunk->empty()) return offsets;
      EXPECT_LE(chunk->size(), limits.messages);
      for (const Message& message : *chunk) offsets.push_back(message.offset);
      after_chunk();
    } else {
      pollfd wakeup{wakeup_read_fd(), POLLIN, 0};
      ::poll(&wakeup, 1, 100);
      clear_wakeups();
    }
  }
  throw std::runtime_error("the range never ended");
}

std::string failure_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return concat(error.sqlstate, ' ', error.describe());
  }
  return "";
}

TEST_F(RangeReading, GivesEachOffsetOfOneRangeAfterAnother) {
  produce(4000, 100);
  RangeReader reader(connector(), prefetch_bytes);
  for (const Range range : {Range{13, 3995}, Range{5, 6}, Range{9, 9}, Range{3990, 4000}}) {
    std::vector<int64_t> expected(range.width());
    std::iota(expected.begin(), expected.end(), range.from);
    EXPECT_EQ(read_offsets(reader, range), expected);
  }
}

TEST_F(RangeReading, BoundsAreFoundThoughTheLeaderIsNotYetReady) {
  constexpr int16_t list_offsets = 2;
  produce(30, 10);
  rd_kafka_mock_push_request_errors(cluster(), list_offsets, 2, RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION,
                                    RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION);
  const std::shared_ptr<Client> client = connector()({});
  const Survey survey = survey_bounds(*client, list_partitions(*client, {"items"}));
  EXPECT_EQ(survey.at({"items", 0}).value_or(Bounds{}).newest, 30);
}

TEST_F(RangeReading, RefusesARangeThatIsNoLongerHeld) {
  // The mock keeps 5 MiB.
  produce(100, 80'000);
  RangeReader reader(connector(), prefetch_bytes);
  EXPECT_NE(failure_of([&] {
              read_offsets(reader, {0, 100});
            }).find("removed before they were read"),
            std::string::npos);
  EXPECT_NE(failure_of([&] {
              read_offsets(reader, {95, 101});
            }).find("now ends at offset 100"),
            std::string::npos);
}

TEST_F(RangeReading, ReportsABrokerThatIsLostMidway) {
  produce(4000, 1000);
  RangeReader reader(connector(), prefetch_bytes);
  const auto lose_broker = [&] { rd_kafka_mock_broker_set_down(cluster(), 1); };
  EXPECT_TRUE(failure_of([&] {
                read_offsets(reader, {0, 4000}, lose_broker);
              }).starts_with(sqlstate::connection_failure));
}

}  // namespace
}  // namespace kafka_stream::kafka
