#include "kafka/reader.h"

#include <algorithm>

#include "kafka/diagnosis.h"
#include "kafka/survey.h"

namespace kafka_stream::kafka {
namespace {

using Failure = std::unique_ptr<rd_kafka_error_t, Destroyer<rd_kafka_error_destroy>>;

std::optional<std::string_view> copy_bytes(Arena& arena, const void* data, size_t size) {
  if (data == nullptr) return std::nullopt;
  return arena.copy({static_cast<const char*>(data), size});
}

std::span<const Header> copy_headers(Arena& arena, const rd_kafka_message_t& delivery) {
  rd_kafka_headers_t* headers = nullptr;
  const rd_kafka_resp_err_t code = rd_kafka_message_headers(&delivery, &headers);
  if (code == RD_KAFKA_RESP_ERR__NOENT) return {};
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
    throw Error(sqlstate::connection_failure, concat("could not read the headers of the message at offset ",
                                                     delivery.offset, ": ", rd_kafka_err2str(code)));
  }
  const size_t count = rd_kafka_header_cnt(headers);
  auto* copies = arena.allocate_array<Header>(count);
  for (size_t i = 0; i < count; ++i) {
    const char* name = nullptr;
    const void* value = nullptr;
    size_t size = 0;
    rd_kafka_header_get_all(headers, i, &name, &value, &size);
    std::construct_at(copies + i, Header{arena.copy(name), copy_bytes(arena, value, size)});
  }
  return {copies, count};
}

Message copy_message(Arena& arena, const rd_kafka_message_t& delivery, const Partition& partition) {
  const int64_t timestamp = rd_kafka_message_timestamp(&delivery, nullptr);
  return {.topic = partition.topic,
          .partition = delivery.partition,
          .offset = delivery.offset,
          .timestamp_ms = timestamp < 0 ? std::nullopt : std::optional(timestamp),
          .key = copy_bytes(arena, delivery.key, delivery.key_len),
          .value = copy_bytes(arena, delivery.payload, delivery.len),
          .headers = copy_headers(arena, delivery)};
}

}  // namespace

size_t size_of(const Message& message) {
  size_t bytes = sizeof(Message) + message.key.value_or("").size() + message.value.value_or("").size();
  for (const Header& header : message.headers)
    bytes += sizeof(Header) + header.name.size() + header.value.value_or("").size();
  return bytes;
}

void Gathered::clear(bool expects_as_many) {
  if (expects_as_many) {
    arena.rewind();
  } else {
    arena.reset();
  }
  messages.clear();
  partition_of.clear();
  bytes = 0;
}

Reader::Reader(std::shared_ptr<Client> client, const Checkpoints& checkpoints, const Survey& survey,
               const Offsets& ends)
    : client_(std::move(client)) {
  Offsets assignment;
  for (const auto& [partition, checkpoint] : checkpoints) {
    const Bounds bounds = survey.at(partition).value_or(Bounds{});
    const auto& last = checkpoint.last_message;
    const bool holds_last_message = last && last->offset >= bounds.oldest;
    partitions_.push_back(partition);
    starts_.push_back(
        {checkpoint, bounds, holds_last_message, ends.contains(partition) ? ends.at(partition) : INT64_MAX});
    read_to_.push_back(checkpoint.next_offset);
    assignment[partition] = holds_last_message ? last->offset : checkpoint.next_offset;
  }
  const rd_kafka_resp_err_t code = rd_kafka_assign(client_->handle(), to_list(assignment).get());
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw client_->failure(code);
}

// The client closes in its own time, and what it has fetched must not sit in memory beside its successor's.
Reader::~Reader() {
  rd_kafka_assign(client_->handle(), nullptr);
  for (size_t left = prefetched_messages();
       left > 0 && Delivery(rd_kafka_consumer_poll(client_->handle(), 0));)
    --left;
}

void Reader::read(Gathered& gathered, const GatherLimits& limits, const std::atomic<bool>* until) {
  while (!failure_ && !rewritten_ && !has_leader_moved_ && !gathered.is_full(limits) &&
         (until == nullptr || !*until)) {
    Delivery delivery(rd_kafka_consumer_poll(client_->handle(), 0));
    if (!delivery && until == nullptr) break;
    if (!delivery) delivery.reset(rd_kafka_consumer_poll(client_->handle(), 1));
    // The delivery is gone from the queue, so reading on after a failure here would lose it.
    try {
      if (delivery) accept(*delivery, gathered);
    } catch (...) {
      gathered.partition_of.resize(gathered.messages.size());
      failure_ = current_error();
    }
  }
  gathered.read_to = read_to_;
  gathered.failure = failure_;
  gathered.rewritten = rewritten_;
  gathered.has_leader_moved = has_leader_moved_;
}

void Reader::accept(const rd_kafka_message_t& delivery, Gathered& gathered) {
  if (delivery.err != RD_KAFKA_RESP_ERR_NO_ERROR) return accept_event(delivery);
  const std::optional<uint32_t> partition = partition_of(delivery);
  if (!partition || is_from_new_leader(*partition, delivery)) return;
  if (delivery.offset >= starts_[*partition].end) return advance(*partition, delivery.offset);
  const Message message = copy_message(gathered.arena, delivery, partitions_[*partition]);
  if (starts_[*partition].must_recognise_last_message) recognise_last_message(*partition, message);
  if (message.offset < read_to_[*partition]) return;
  gathered.partition_of.push_back(*partition);
  gathered.messages.push_back(message);
  gathered.bytes += size_of(message);
  advance(*partition, message.offset + 1);
}

// The new leader may hold another log: one that an unclean election cut short, or a recreated topic's.
bool Reader::is_from_new_leader(uint32_t partition, const rd_kafka_message_t& delivery) {
  Start& start = starts_[partition];
  const int32_t broker = rd_kafka_message_broker_id(&delivery);
  // A range has no last message to be checked against.
  if (broker < 0 || start.end != INT64_MAX) return false;
  if (start.broker < 0) start.broker = broker;
  has_leader_moved_ = broker != start.broker;
  return has_leader_moved_;
}

void Reader::advance(uint32_t partition, int64_t offset) {
  const int64_t end = starts_[partition].end;
  if (read_to_[partition] == end) return;
  read_to_[partition] = std::clamp(offset, read_to_[partition], end);
  if (read_to_[partition] < end) return;
  // This also discards what was fetched beyond the end. Unlike a pause, it does not outlast the reader.
  const PartitionList finished = to_list({{partitions_[partition], end}});
  if (const Failure failure{rd_kafka_incremental_unassign(client_->handle(), finished.get())})
    throw client_->failure(rd_kafka_error_code(failure.get()));
}

void Reader::accept_event(const rd_kafka_message_t& event) {
  // The group is only a name that assigning needs.
  if (event.err == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED) return;
  // A wrong guess about fetches that bring only batches which compaction has emptied. Brokers always send one
  // whole batch, however large, and librdkafka passes over nothing here.
  if (event.err == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE) return;
  const std::optional<uint32_t> partition = partition_of(event);
  if (event.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    if (partition && !is_from_new_leader(*partition, event)) advance(*partition, event.offset);
    return;
  }
  // librdkafka would read on past a batch that is corrupt or that it cannot unpack.
  const std::string source = partition ? partitions_[*partition].describe() : "Kafka";
  throw Error(sqlstate::connection_failure,
              concat("could not read from ", source, ": ", rd_kafka_message_errstr(&event)))
      .with_hint(event.err == RD_KAFKA_RESP_ERR__BAD_COMPRESSION ? oversize_batch_hint : "");
}

void Reader::recognise_last_message(uint32_t partition, const Message& message) {
  Start& start = starts_[partition];
  start.must_recognise_last_message = false;
  // A later offset means that compaction removed the message, which is no loss.
  const Fingerprint last = start.checkpoint.last_message.value_or(Fingerprint{});
  if (message.offset == last.offset && fingerprint_of(message).hash != last.hash) {
    rewritten_ = {DataLoss::Kind::Rewritten, partitions_[partition], start.checkpoint, start.bounds};
  }
}

std::optional<uint32_t> Reader::partition_of(const rd_kafka_message_t& delivery) {
  if (delivery.rkt == nullptr) return std::nullopt;
  if (delivery.rkt != last_topic_ || delivery.partition != partitions_[last_partition_].number) {
    const Partition wanted{rd_kafka_topic_name(delivery.rkt), delivery.partition};
    const auto found = std::lower_bound(partitions_.begin(), partitions_.end(), wanted);
    if (found == partitions_.end() || *found != wanted) return std::nullopt;
    last_topic_ = delivery.rkt;
    last_partition_ = static_cast<uint32_t>(found - partitions_.begin());
  }
  return last_partition_;
}

size_t Reader::prefetched_messages() const {
  return rd_kafka_queue_length(client_->message_queue());
}

}  // namespace kafka_stream::kafka
