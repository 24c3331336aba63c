#include "kafka/destination.h"

#include "kafka/request.h"
#include "kafka/survey.h"

namespace kafka_stream::kafka {
namespace {

// Nothing if the brokers will not say, as when the principal may not describe the topic's settings.
std::optional<int> least_replicas_in_sync(Client& client, const std::string& topic) {
  constexpr int timeout_ms = 1000;
  const std::unique_ptr<rd_kafka_ConfigResource_t, Destroyer<rd_kafka_ConfigResource_destroy>> request(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
  const AdminOptions options(rd_kafka_AdminOptions_new(client.handle(), RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS));
  rd_kafka_AdminOptions_set_request_timeout(options.get(), timeout_ms, nullptr, 0);
  const Queue queue(rd_kafka_queue_new(client.handle()));
  rd_kafka_ConfigResource_t* requests = request.get();
  rd_kafka_DescribeConfigs(client.handle(), &requests, 1, options.get(), queue.get());
  const Event answer(rd_kafka_queue_poll(queue.get(), request_timeout_ms));
  if (!answer || rd_kafka_event_error(answer.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) return std::nullopt;

  size_t count = 0;
  const rd_kafka_ConfigResource_t** resources =
      rd_kafka_DescribeConfigs_result_resources(rd_kafka_event_DescribeConfigs_result(answer.get()), &count);
  if (count == 0) return std::nullopt;
  const rd_kafka_ConfigEntry_t** entries = rd_kafka_ConfigResource_configs(*resources, &count);
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    const char* value = rd_kafka_ConfigEntry_value(entry);
    if (value != nullptr && std::string_view(rd_kafka_ConfigEntry_name(entry)) == "min.insync.replicas")
      return parse_integer<int>(value);
  }
  return std::nullopt;
}

}  // namespace

Destination survey_destination(Client& client, const std::string& topic) {
  const Metadata metadata = describe_topic(client, topic);
  Destination destination{metadata->topics->partition_cnt, {}};
  std::optional<int> least_in_sync;
  for (const auto& partition : std::span(metadata->topics->partitions, destination.partitions)) {
    const auto refuse = [&](std::string_view cause) {
      destination.unwritable.emplace(
          partition.id,
          Error(sqlstate::connection_failure, concat(Partition{topic, partition.id}.describe(), cause)));
    };
    if (partition.leader < 0) {
      refuse(" has no leader");
    } else if (partition.isr_cnt < partition.replica_cnt) {
      if (!least_in_sync) least_in_sync = least_replicas_in_sync(client, topic).value_or(0);
      if (partition.isr_cnt < *least_in_sync)
        refuse(" has fewer replicas in sync than its min.insync.replicas");
    }
  }
  if (std::ssize(destination.unwritable) < destination.partitions) return destination;
  if (destination.partitions > 0) throw Error(destination.unwritable.begin()->second);
  throw Error(sqlstate::connection_failure, concat("topic ", in_quotes(topic), " has no leader"));
}

}  // namespace kafka_stream::kafka
