#pragma once

#include <gtest/gtest.h>
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include "kafka/handles.h"
#include "kafka/settings.h"

namespace kafka_stream::kafka {

// librdkafka's own brokers, with the topic "items" on each.
class MockCluster {
 public:
  MockCluster(int brokers, int partitions) {
    Conf conf(rd_kafka_conf_new());
    set_property(conf.get(), "test.mock.num.brokers", std::to_string(brokers));
    set_property(conf.get(), "batch.num.messages", "10");
    set_property(conf.get(), "log_level", "0");
    ErrorText cause{};
    producer_.reset(rd_kafka_new(RD_KAFKA_PRODUCER, conf.release(), cause.data(), cause.size()));
    rd_kafka_mock_topic_create(get(), "items", partitions, brokers);
  }

  rd_kafka_mock_cluster_t* get() const { return rd_kafka_handle_mock_cluster(producer_.get()); }
  Properties brokers() const { return {{"bootstrap.servers", rd_kafka_mock_cluster_bootstraps(get())}}; }

  // To partition 0.
  void produce(int count, size_t bytes) const {
    const Topic topic(rd_kafka_topic_new(producer_.get(), "items", nullptr));
    std::string value(bytes, 'x');
    for (int i = 0; i < count; ++i)
      rd_kafka_produce(topic.get(), 0, RD_KAFKA_MSG_F_COPY, value.data(), value.size(), nullptr, 0, nullptr);
    ASSERT_EQ(rd_kafka_flush(producer_.get(), 30'000), RD_KAFKA_RESP_ERR_NO_ERROR);
  }

 private:
  std::unique_ptr<rd_kafka_t, Destroyer<rd_kafka_destroy>> producer_;
};

}  // namespace kafka_stream::kafka
