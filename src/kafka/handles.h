#pragma once

#include <librdkafka/rdkafka.h>

#include <array>
#include <memory>
#include <span>
#include <string>

#include "base/error.h"
#include "base/text.h"

// Owners of librdkafka's objects. A client cannot be destroyed while any of them survives.
namespace kafka_stream::kafka {

template <auto destroy>
struct Destroyer {
  template <typename T>
  void operator()(T* object) const {
    destroy(object);
  }
};

using AdminOptions = std::unique_ptr<rd_kafka_AdminOptions_t, Destroyer<rd_kafka_AdminOptions_destroy>>;
using Conf = std::unique_ptr<rd_kafka_conf_t, Destroyer<rd_kafka_conf_destroy>>;
using Delivery = std::unique_ptr<rd_kafka_message_t, Destroyer<rd_kafka_message_destroy>>;
using Event = std::unique_ptr<rd_kafka_event_t, Destroyer<rd_kafka_event_destroy>>;
using Metadata = std::unique_ptr<const rd_kafka_metadata_t, Destroyer<rd_kafka_metadata_destroy>>;
using PartitionList =
    std::unique_ptr<rd_kafka_topic_partition_list_t, Destroyer<rd_kafka_topic_partition_list_destroy>>;
using Queue = std::unique_ptr<rd_kafka_queue_t, Destroyer<rd_kafka_queue_destroy>>;
using Topic = std::unique_ptr<rd_kafka_topic_t, Destroyer<rd_kafka_topic_destroy>>;

using ErrorText = std::array<char, 512>;

inline void set_property(rd_kafka_conf_t* conf, const std::string& name, const std::string& value) {
  ErrorText cause{};
  if (rd_kafka_conf_set(conf, name.c_str(), value.c_str(), cause.data(), cause.size()) != RD_KAFKA_CONF_OK) {
    throw Error(sqlstate::invalid_parameter,
                concat("librdkafka ", rd_kafka_version_str(), " refuses property ", in_quotes(name)))
        .with_detail(std::string(trim(cause.data())));
  }
}

inline std::span<rd_kafka_topic_partition_t> items_of(const rd_kafka_topic_partition_list_t& list) {
  return {list.elems, static_cast<size_t>(list.cnt)};
}

}  // namespace kafka_stream::kafka
