// On librdkafka's mock cluster, whose leaders can move at a chosen moment.

#include "kafka/reader.h"

#include <gtest/gtest.h>

#include <thread>

#include "mock_cluster.h"

namespace kafka_stream::kafka {
namespace {

using namespace std::chrono_literals;

TEST(Reading, TakesNothingFromANewLeader) {
  const MockCluster cluster(2, 1);
  rd_kafka_mock_partition_set_leader(cluster.get(), "items", 0, 1);
  cluster.produce(3, 10);
  const Partition partition{"items", 0};
  Reader reader(Client::open(cluster.brokers()), {{partition, {}}}, {{partition, Bounds{0, 3}}});
  Gathered gathered;
  const auto read_until = [&](size_t messages) {
    const auto deadline = std::chrono::steady_clock::now() + 60s;
    while (gathered.messages.size() < messages && !gathered.has_leader_moved &&
           std::chrono::steady_clock::now() < deadline) {
      reader.read(gathered, {SIZE_MAX, SIZE_MAX});
      std::this_thread::sleep_for(5ms);
    }
  };
  read_until(3);
  EXPECT_FALSE(gathered.has_leader_moved);

  rd_kafka_mock_partition_set_leader(cluster.get(), "items", 0, 2);
  cluster.produce(2, 10);
  read_until(5);
  EXPECT_TRUE(gathered.has_leader_moved);
  EXPECT_EQ(gathered.messages.size(), 3U);
  EXPECT_EQ(gathered.read_to, std::vector<int64_t>{3});
}

}  // namespace
}  // namespace kafka_stream::kafka
