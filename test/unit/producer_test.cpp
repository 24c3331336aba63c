// On librdkafka's mock cluster, whose coordinator and leaders can move at a chosen moment.

#include "kafka/producer.h"

#include <gtest/gtest.h>

#include "mock_cluster.h"

namespace kafka_stream::kafka {
namespace {

TEST(TakingOver, IsRefusedWhileTheCoordinatorMoves) {
  constexpr int16_t offset_fetch = 9;
  const MockCluster cluster(1, 1);
  rd_kafka_mock_push_request_errors(cluster.get(), offset_fetch, 1, RD_KAFKA_RESP_ERR_NOT_COORDINATOR);
  const Properties brokers = cluster.brokers();
  const auto producer = Client::open(overlay(brokers, producer_properties("id")));
  try {
    take_over(*producer, *Client::open(brokers), "id", "items");
    FAIL() << "an unanswered question was taken for the absence of a mark";
  } catch (const Error& error) {
    EXPECT_NE(error.describe().find("oordinator"), std::string::npos) << error.describe();
  }
}

TEST(Committing, NeverTouchesAPartitionThatHasNoLeader) {
  const MockCluster cluster(1, 2);
  rd_kafka_mock_partition_set_leader(cluster.get(), "items", 1, -1);
  const auto producer = Client::open(overlay(cluster.brokers(), producer_properties("id")));
  ASSERT_EQ(rd_kafka_init_transactions(producer->handle(), 30'000), nullptr);
  const auto refusal_of = [&](const Outgoing& message) {
    const auto refusal = commit(*producer, {"id",
                                            {1, "batch"},
                                            "items",
                                            survey_destination(*producer, "items"),
                                            no_chunks,
                                            [&](const auto& send) { send(message); }});
    EXPECT_TRUE(!refusal || refusal->is_client_usable);
    return refusal ? refusal->error.message : "";
  };
  Outgoing message;
  message.value = "anywhere";
  EXPECT_EQ(refusal_of(message), "");
  message.partition = 1;
  EXPECT_EQ(refusal_of(message), R"(topic "items" partition 1 has no leader)");
  message.partition = 0;
  EXPECT_EQ(refusal_of(message), "");
}

}  // namespace
}  // namespace kafka_stream::kafka
