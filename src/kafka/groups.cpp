#include "kafka/groups.h"

#include <algorithm>

#include "kafka/request.h"
#include "kafka/survey.h"

namespace kafka_stream::kafka {
namespace {

using GroupList = std::unique_ptr<const rd_kafka_group_list, Destroyer<rd_kafka_group_list_destroy>>;

Error group_in_use(const std::string& group, std::string_view what_it_has) {
  return Error(sqlstate::in_use, concat("consumer group ", in_quotes(group), " has ", what_it_has))
      .with_hint("Stop its consumers first, and wait until the group is empty.");
}

// A consumer's subscription: a version of 2 bytes, a count of 4, and that many names, each after its length.
std::vector<std::string_view> subscribed_topics(const rd_kafka_group_member_info& member) {
  std::string_view bytes(static_cast<const char*>(member.member_metadata),
                         std::max(member.member_metadata_size, 0));
  const auto take = [&](size_t length) {
    const std::string_view taken = bytes.substr(0, length);
    bytes.remove_prefix(taken.size());
    return taken;
  };
  const auto take_number = [&](size_t length) {
    size_t number = 0;
    for (const char byte : take(length)) number = number << 8 | static_cast<unsigned char>(byte);
    return number;
  };
  take(2);
  std::vector<std::string_view> topics;
  for (size_t left = take_number(4); left > 0 && !bytes.empty(); --left)
    topics.push_back(take(take_number(2)));
  return topics;
}

}  // namespace

void check_group_is_idle(Client& client, const std::string& group, const Survey& survey) {
  // Listing groups asks the brokers that the client knows of, so it must have met them.
  if (!survey.empty()) list_partitions(client, {survey.begin()->first.topic});
  const rd_kafka_group_list* answer = nullptr;
  const rd_kafka_resp_err_t code =
      rd_kafka_list_groups(client.handle(), group.c_str(), &answer, request_timeout_ms);
  const GroupList groups(answer);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw client.failure(code);
  for (const rd_kafka_group_info& info : std::span(groups->groups, groups->group_cnt)) {
    for (const rd_kafka_group_member_info& member : std::span(info.members, info.member_cnt)) {
      const std::vector<std::string_view> topics = subscribed_topics(member);
      // While a group rebalances, its members' subscriptions are not shown.
      if (topics.empty()) throw group_in_use(group, "live members");
      for (const std::string_view topic : topics) {
        if (has_topic(survey, topic))
          throw group_in_use(group, concat("live members that read topic ", in_quotes(topic)));
      }
    }
    // This request cannot describe a group of Kafka 4's new protocol. But only an empty group accepts a
    // commit from outside, and committing its own offsets changes nothing.
    if (info.err != RD_KAFKA_RESP_ERR_NO_ERROR || std::string_view(info.state) == "Dead") {
      commit_offsets(client, group, committed_offsets(client, survey));
    }
  }
}

Offsets committed_offsets(Client& client, const Survey& survey) {
  Offsets offsets;
  for (const auto& entry : survey) offsets[entry.first] = RD_KAFKA_OFFSET_INVALID;
  if (offsets.empty()) return offsets;
  const PartitionList list = to_list(offsets);
  const rd_kafka_resp_err_t code = rd_kafka_committed(client.handle(), list.get(), request_timeout_ms);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw client.failure(code);
  offsets = from_list(client, *list);
  std::erase_if(offsets, [](const auto& entry) { return entry.second < 0; });
  return offsets;
}

void commit_offsets(Client& client, const std::string& group, const Offsets& offsets) {
  if (offsets.empty()) return;
  const PartitionList list = to_list(offsets);
  const rd_kafka_resp_err_t code = rd_kafka_commit(client.handle(), list.get(), 0);
  if (code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID) throw group_in_use(group, "live members");
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw client.failure(code);
}

}  // namespace kafka_stream::kafka
