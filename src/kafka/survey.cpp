#include "kafka/survey.h"

#include <algorithm>
#include <thread>

#include "kafka/request.h"

namespace kafka_stream::kafka {
namespace {

constexpr size_t longest_topic_name = 249;

// As it is for a moment after a topic is made, or its leader changes.
bool is_leader_unsettled(rd_kafka_resp_err_t code) {
  return code == RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION ||
         code == RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE || code == RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE;
}

// Kafka reads the "times" RD_KAFKA_OFFSET_BEGINNING and _END as the partition's bounds.
Offsets list_offsets(Client& client, const std::map<Partition, int64_t>& times) {
  using namespace std::chrono_literals;
  if (times.empty()) return {};
  const auto give_up_at = std::chrono::steady_clock::now() + 2s;
  for (;; std::this_thread::sleep_for(20ms)) {
    const PartitionList list = to_list(times);
    const rd_kafka_resp_err_t code =
        rd_kafka_offsets_for_times(client.handle(), list.get(), request_timeout_ms);
    const auto items = items_of(*list);
    const bool is_unsettled = is_leader_unsettled(code) ||
                              std::any_of(items.begin(), items.end(),
                                          [](const auto& item) { return is_leader_unsettled(item.err); });
    if (is_unsettled && std::chrono::steady_clock::now() < give_up_at) continue;
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw client.failure(code);
    client.note_answer();
    return from_list(client, *list);
  }
}

void fill_bound(Client& client, Survey& survey, int64_t which, int64_t Bounds::*bound) {
  std::map<Partition, int64_t> wanted;
  for (const auto& [partition, bounds] : survey) {
    if (bounds) wanted[partition] = which;
  }
  for (const auto& [partition, offset] : list_offsets(client, wanted)) {
    std::optional<Bounds>& bounds = survey.at(partition);
    if (offset < 0) {
      bounds.reset();
    } else {
      (*bounds).*bound = offset;
    }
  }
}

Error topic_error(const std::string& topic, rd_kafka_resp_err_t code) {
  if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
    return Error(sqlstate::undefined_object, concat("topic ", in_quotes(topic), " does not exist"))
        .with_hint("Check its name, or create it in Kafka.");
  }
  const bool is_forbidden = code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
  return {is_forbidden ? sqlstate::insufficient_privilege : sqlstate::connection_failure,
          concat("could not read topic ", in_quotes(topic), ": ", rd_kafka_err2str(code))};
}

// Of one topic, or of all if it is null.
Metadata request_metadata(Client& client, rd_kafka_topic_t* topic) {
  const rd_kafka_metadata_t* answer = nullptr;
  const rd_kafka_resp_err_t code =
      rd_kafka_metadata(client.handle(), topic == nullptr ? 1 : 0, topic, &answer, request_timeout_ms);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw client.failure(code);
  Metadata metadata(answer);
  client.note_answer();
  return metadata;
}

void add_partitions(const Metadata& metadata, Survey& survey) {
  for (const rd_kafka_metadata_topic_t& described : std::span(metadata->topics, metadata->topic_cnt)) {
    for (const auto& partition : std::span(described.partitions, described.partition_cnt)) {
      survey[{described.topic, partition.id}] = partition.leader < 0 ? std::nullopt : std::optional(Bounds{});
    }
  }
}

}  // namespace

Metadata describe_topic(Client& client, const std::string& topic) {
  const Topic handle(rd_kafka_topic_new(client.handle(), topic.c_str(), nullptr));
  if (!handle) throw topic_error(topic, rd_kafka_last_error());
  Metadata metadata = request_metadata(client, handle.get());
  const rd_kafka_resp_err_t code =
      metadata->topic_cnt == 1 ? metadata->topics->err : RD_KAFKA_RESP_ERR__BAD_MSG;
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw topic_error(topic, code);
  return metadata;
}

std::vector<std::string> parse_topics(std::string_view topics) {
  std::vector<std::string> names;
  for (const std::string_view name : split(topics, ',')) {
    if (name.empty() || name.size() > longest_topic_name ||
        lower_ascii(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") != std::string::npos) {
      throw Error(sqlstate::invalid_parameter, concat("invalid topic name ", in_quotes(name)))
          .with_hint("A topic's name has 1 to 249 ASCII letters, digits, dots, underscores and hyphens.");
    }
    if (std::find(names.begin(), names.end(), name) == names.end()) names.emplace_back(name);
  }
  return names;
}

Survey list_partitions(Client& client, const std::vector<std::string>& topics) {
  // Each request can have to wait for a fetch to time out, but a list of all topics can be long.
  constexpr size_t most_asked_by_name = 4;
  Survey survey;
  if (topics.empty() || topics.size() > most_asked_by_name)
    add_partitions(request_metadata(client, nullptr), survey);
  for (const std::string& topic : topics) {
    if (!has_topic(survey, topic)) add_partitions(describe_topic(client, topic), survey);
  }
  return survey;
}

Survey survey_bounds(Client& client, Survey partitions) {
  // In this order, `oldest` cannot have passed `newest`.
  fill_bound(client, partitions, RD_KAFKA_OFFSET_BEGINNING, &Bounds::oldest);
  return survey_newest(client, std::move(partitions));
}

bool has_topic(const Survey& survey, std::string_view topic) {
  const auto found = survey.lower_bound({std::string(topic), 0});
  return found != survey.end() && found->first.topic == topic;
}

Offsets from_list(const Client& client, const rd_kafka_topic_partition_list_t& list) {
  Offsets offsets;
  for (const rd_kafka_topic_partition_t& item : items_of(list)) {
    if (item.err != RD_KAFKA_RESP_ERR_NO_ERROR) throw client.failure(item.err);
    offsets[{item.topic, item.partition}] = item.offset;
  }
  return offsets;
}

Survey survey_newest(Client& client, Survey known) {
  fill_bound(client, known, RD_KAFKA_OFFSET_END, &Bounds::newest);
  return known;
}

Offsets offsets_for_times(Client& client, const std::map<Partition, int64_t>& times) {
  // The end comes first: asked later, it could lie past a message that arrived in between.
  std::map<Partition, int64_t> ends = times;
  for (auto& [partition, time] : ends) time = RD_KAFKA_OFFSET_END;
  Offsets offsets = list_offsets(client, ends);
  for (const auto& [partition, offset] : list_offsets(client, times)) {
    if (offset >= 0) offsets[partition] = offset;
  }
  return offsets;
}

PartitionList to_list(const Offsets& offsets) {
  PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size())));
  for (const auto& [partition, offset] : offsets) {
    rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.number)->offset = offset;
  }
  return list;
}

}  // namespace kafka_stream::kafka
