#include "kafka/producer.h"

#include <algorithm>
#include <cstring>
#include <thread>

#include "kafka/request.h"
#include "kafka/survey.h"

namespace kafka_stream::kafka {
namespace {

using namespace std::chrono_literals;
using Failure = std::unique_ptr<rd_kafka_error_t, Destroyer<rd_kafka_error_destroy>>;

constexpr int delivery_timeout_ms = 15'000;
constexpr size_t largest_batch = 1'000'000;
constexpr size_t record_overhead = 16;

void check(const Client& client, rd_kafka_error_t* result) {
  const Failure failure(result);
  if (!failure) return;
  const rd_kafka_resp_err_t code = rd_kafka_error_code(result);
  if (code == RD_KAFKA_RESP_ERR__TIMED_OUT) throw client.failure(code);
  Error error(sqlstate::connection_failure,
              concat("a Kafka transaction failed: ", rd_kafka_error_string(result)));
  if (error.message.find("uthoriz") != std::string::npos) {
    error.hint =
        "Publishing needs WRITE and READ on the topic, WRITE on transactional ids that start with "
        "\"kafka_stream.\", and READ on groups that do.";
  }
  throw Error(error);
}

// Of one topic, or of all.
std::vector<Mark> read_marks(Client& client, const std::string& group,
                             const std::optional<std::string>& topic) {
  const PartitionList asked = topic ? to_list({{{*topic, 0}, 0}}) : nullptr;
  const std::unique_ptr<rd_kafka_ListConsumerGroupOffsets_t,
                        Destroyer<rd_kafka_ListConsumerGroupOffsets_destroy>>
      request(rd_kafka_ListConsumerGroupOffsets_new(group.c_str(), asked.get()));
  const AdminOptions options(
      rd_kafka_AdminOptions_new(client.handle(), RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS));
  // librdkafka uses a freed request if its coordinator is found after it has timed out. So it gets the
  // longest time that is allowed, and the caller, which gives up long before, drops the client.
  rd_kafka_AdminOptions_set_request_timeout(options.get(), 3'600'000, nullptr, 0);
  check(client, rd_kafka_AdminOptions_set_require_stable_offsets(options.get(), 1));
  const Queue queue(rd_kafka_queue_new(client.handle()));
  rd_kafka_ListConsumerGroupOffsets_t* requests = request.get();
  rd_kafka_ListConsumerGroupOffsets(client.handle(), &requests, 1, options.get(), queue.get());
  const Event answer(rd_kafka_queue_poll(queue.get(), request_timeout_ms));
  const rd_kafka_resp_err_t code = answer ? rd_kafka_event_error(answer.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT;
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw client.failure(code);

  size_t count = 0;
  const rd_kafka_group_result_t* result = *rd_kafka_ListConsumerGroupOffsets_result_groups(
      rd_kafka_event_ListConsumerGroupOffsets_result(answer.get()), &count);
  if (const rd_kafka_error_t* error = rd_kafka_group_result_error(result))
    throw client.failure(rd_kafka_error_code(error));
  std::vector<Mark> marks;
  const rd_kafka_topic_partition_list_t* offsets = rd_kafka_group_result_partitions(result);
  if (offsets == nullptr) return marks;
  for (const rd_kafka_topic_partition_t& item : items_of(*offsets)) {
    if (item.err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) continue;
    if (item.err != RD_KAFKA_RESP_ERR_NO_ERROR) throw client.failure(item.err);
    if (item.offset >= 0)
      marks.push_back(
          {item.offset, std::string(static_cast<const char*>(item.metadata), item.metadata_size)});
  }
  return marks;
}

// A null pointer would make an empty key or value a missing one.
const char* bytes_of(const std::optional<std::string_view>& bytes) {
  if (!bytes) return nullptr;
  return bytes->empty() ? "" : bytes->data();
}

size_t size_of(const std::optional<std::string_view>& bytes) {
  return bytes ? bytes->size() : 0;
}

class Sender {
 public:
  Sender(Client& client, const Transaction& transaction)
      : client_(client),
        transaction_(transaction),
        destination_(transaction.destination),
        topic_(rd_kafka_topic_new(client.handle(), transaction.topic.c_str(), nullptr)) {}

  void send_all() {
    if (!topic_) refuse(rd_kafka_last_error());
    client_.take_deliveries();
    check(client_, rd_kafka_begin_transaction(client_.handle()));
    if (!destination_.unwritable.empty())
      transaction_.for_each_message([this](const Outgoing& message) { check_writable(message); });
    transaction_.for_each_message([this](const Outgoing& message) { send(message); });
    flush();
    leave_mark();
  }

  // Brokers answer a commit before readers can see it. Someone else's open transaction can hide ours for much
  // longer, so this gives up soon.
  void await_readable() const noexcept {
    const auto deadline = std::chrono::steady_clock::now() + 1s;
    try {
      Survey written;
      for (const auto& [partition, offset] : last_offsets_)
        written[{transaction_.topic, partition}] = Bounds{};
      while (!written.empty() && std::chrono::steady_clock::now() < deadline) {
        written = survey_newest(client_, std::move(written));
        std::erase_if(written, [this](const auto& entry) {
          return !entry.second || entry.second->newest > last_offsets_.at(entry.first.number);
        });
        if (!written.empty()) std::this_thread::sleep_for(2ms);
      }
    } catch (const std::exception&) {
      // It has committed all the same.
    }
  }

  std::optional<size_t> smaller_chunk;

 private:
  void check_writable(const Outgoing& message) const {
    const auto found = destination_.unwritable.find(partition_of(message));
    if (found != destination_.unwritable.end()) throw Error(found->second);
  }

  void send(const Outgoing& message) {
    if (message.partition >= destination_.partitions) {
      throw Error(sqlstate::undefined_object,
                  concat("topic ", in_quotes(transaction_.topic), " has no partition ", *message.partition))
          .with_hint("Add partitions, or call kafka_outbox_discard with this \"partition\".");
    }
    const size_t size = message.size() + record_overhead;
    if (chunk_messages_ > 0 && chunk_size_ + size > transaction_.chunk_bytes) flush();
    chunk_size_ += size;
    ++chunk_messages_;
    std::unique_ptr<rd_kafka_headers_t, Destroyer<rd_kafka_headers_destroy>> headers(
        message.headers.empty() ? nullptr : rd_kafka_headers_new(message.headers.size()));
    for (const Header& header : message.headers) {
      rd_kafka_header_add(headers.get(), bytes_of(header.name), std::ssize(header.name),
                          bytes_of(header.value), static_cast<ssize_t>(size_of(header.value)));
    }
    const rd_kafka_resp_err_t code = rd_kafka_producev(
        client_.handle(), RD_KAFKA_VTYPE_RKT, topic_.get(), RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY,
        RD_KAFKA_VTYPE_PARTITION, partition_of(message), RD_KAFKA_VTYPE_TIMESTAMP,
        message.timestamp_ms.value_or(0), RD_KAFKA_VTYPE_KEY, bytes_of(message.key), size_of(message.key),
        RD_KAFKA_VTYPE_VALUE, bytes_of(message.value), size_of(message.value), RD_KAFKA_VTYPE_HEADERS,
        headers.get(), RD_KAFKA_VTYPE_END);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
      // The cause is usually an earlier message's failure.
      flush();
      refuse(code);
    }
    [[maybe_unused]] const rd_kafka_headers_t* now_owned_by_message = headers.release();
  }

  int32_t partition_of(const Outgoing& message) const {
    if (message.partition) return *message.partition;
    if (!message.key) return destination_.unwritable.empty() ? RD_KAFKA_PARTITION_UA : writable_partition();
    return rd_kafka_msg_partitioner_murmur2(topic_.get(), bytes_of(message.key), message.key->size(),
                                            destination_.partitions, nullptr, nullptr);
  }

  // Transactions start their search at each partition in turn.
  int32_t writable_partition() const {
    auto number = static_cast<int32_t>(transaction_.mark.number % destination_.partitions);
    while (destination_.unwritable.contains(number)) number = (number + 1) % destination_.partitions;
    return number;
  }

  void flush() {
    const rd_kafka_resp_err_t code =
        rd_kafka_flush(client_.handle(), delivery_timeout_ms + request_timeout_ms);
    Deliveries deliveries = client_.take_deliveries();
    if (deliveries.failure != RD_KAFKA_RESP_ERR_NO_ERROR) refuse(deliveries.failure);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) refuse(code);
    for (const auto& [partition, offset] : deliveries.last_offsets) last_offsets_[partition] = offset;
    chunk_size_ = chunk_messages_ = 0;
  }

  [[noreturn]] void refuse(rd_kafka_resp_err_t code) {
    const std::string topic = in_quotes(transaction_.topic);
    const bool is_too_large =
        code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE || code == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE;
    if (is_too_large && chunk_messages_ == 1) {
      throw Error(sqlstate::limit_exceeded, concat("a message of ", chunk_size_ - record_overhead,
                                                   " bytes is too large for topic ", topic))
          .with_hint(
              "Raise the topic's max.message.bytes, or call kafka_outbox_discard with \"larger_than\".");
    }
    if (is_too_large) smaller_chunk = std::min(chunk_size_, largest_batch) / 4;
    Error error(sqlstate::connection_failure,
                concat("could not write to topic ", topic, ": ", rd_kafka_err2str(code)));
    if (code == RD_KAFKA_RESP_ERR_INVALID_RECORD) {
      error.hint =
          "A compacted topic refuses messages without a key. To give those up, call kafka_outbox_discard "
          "with \"has_key\" set to false.";
    }
    throw Error(error);
  }

  void leave_mark() const {
    const PartitionList offsets = to_list({{{transaction_.topic, 0}, transaction_.mark.number}});
    // The list frees this.
    offsets->elems->metadata = strdup(transaction_.mark.batch.c_str());
    if (offsets->elems->metadata == nullptr) throw std::bad_alloc();
    offsets->elems->metadata_size = transaction_.mark.batch.size();
    const std::unique_ptr<rd_kafka_consumer_group_metadata_t,
                          Destroyer<rd_kafka_consumer_group_metadata_destroy>>
        group(rd_kafka_consumer_group_metadata_new(transaction_.id.c_str()));
    check(client_, rd_kafka_send_offsets_to_transaction(client_.handle(), offsets.get(), group.get(),
                                                        request_timeout_ms));
  }

  Client& client_;
  const Transaction& transaction_;
  const Destination& destination_;
  const Topic topic_;
  size_t chunk_size_ = 0;
  size_t chunk_messages_ = 0;
  std::map<int32_t, int64_t> last_offsets_;
};

}  // namespace

Properties producer_properties(const std::string& transactional_id) {
  return {
      {"transactional.id", transactional_id},
      {"allow.auto.create.topics", "false"},
      {"message.timeout.ms", std::to_string(delivery_timeout_ms)},
      {"message.max.bytes", std::to_string(2 * max_message_bytes)},
      {"batch.size", std::to_string(largest_batch)},
      // The size of a transaction bounds the queue.
      {"queue.buffering.max.messages", "10000000"},
      {"retry.backoff.ms", "20"},
  };
}

std::optional<Mark> take_over(Client& client, Client& reader, const std::string& id,
                              const std::optional<std::string>& doubtful_topic) {
  // With no connection yet, librdkafka would look for the coordinator only half a second later.
  rd_kafka_controllerid(client.handle(), request_timeout_ms);
  check(client, rd_kafka_init_transactions(client.handle(), request_timeout_ms));
  client.note_answer();
  // Only a request that names the topic waits for a first mark there to be settled.
  if (doubtful_topic) read_marks(reader, id, doubtful_topic);
  std::optional<Mark> highest;
  for (Mark& mark : read_marks(reader, id, std::nullopt)) {
    if (!highest || mark.number > highest->number) highest = std::move(mark);
  }
  return highest;
}

std::optional<Refusal> commit(Client& client, const Transaction& transaction) {
  Sender sender(client, transaction);
  try {
    sender.send_all();
  } catch (const Error& error) {
    const Failure failure(rd_kafka_abort_transaction(client.handle(), request_timeout_ms));
    return Refusal{error, sender.smaller_chunk, !failure};
  }
  check(client, rd_kafka_commit_transaction(client.handle(), request_timeout_ms));
  client.note_answer();
  sender.await_readable();
  return std::nullopt;
}

}  // namespace kafka_stream::kafka
