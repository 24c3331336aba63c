// On librdkafka's mock cluster, whose coordinator can move at a chosen moment.

#include "kafka/producer.h"

#include <gtest/gtest.h>
#include <librdkafka/rdkafka_mock.h>

namespace kafka_stream::kafka {
namespace {

TEST(TakingOver, IsRefusedWhileTheCoordinatorMoves) {
  constexpr int16_t offset_fetch = 9;
  Conf conf(rd_kafka_conf_new());
  set_property(conf.get(), "test.mock.num.brokers", "1");
  const std::unique_ptr<rd_kafka_t, Destroyer<rd_kafka_destroy>> host(
      rd_kafka_new(RD_KAFKA_PRODUCER, conf.release(), nullptr, 0));
  rd_kafka_mock_cluster_t* cluster = rd_kafka_handle_mock_cluster(host.get());
  rd_kafka_mock_topic_create(cluster, "items", 1, 1);
  rd_kafka_mock_push_request_errors(cluster, offset_fetch, 1, RD_KAFKA_RESP_ERR_NOT_COORDINATOR);
  const Properties brokers{{"bootstrap.servers", rd_kafka_mock_cluster_bootstraps(cluster)}};
  const auto producer = Client::open(overlay(brokers, producer_properties("id")));
  try {
    take_over(*producer, *Client::open(brokers), "id", "items");
    FAIL() << "an unanswered question was taken for the absence of a mark";
  } catch (const Error& error) {
    EXPECT_NE(error.describe().find("oordinator"), std::string::npos) << error.describe();
  }
}

}  // namespace
}  // namespace kafka_stream::kafka
