#include "kafka/consumer.h"

#include <algorithm>
#include <unordered_map>

#include "kafka/survey.h"

namespace kafka_stream::kafka {
namespace {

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

}  // namespace

Consumer::Consumer(std::shared_ptr<Client> client, const Checkpoints& checkpoints, const Survey& survey)
    : client_(std::move(client)) {
  Offsets starts;
  for (const auto& [partition, checkpoint] : checkpoints) {
    auto& [key, cursor] = *cursors_.try_emplace(partition).first;
    cursor.partition = &key;
    cursor.released = checkpoint;
    cursor.read_to = checkpoint.next_offset;
    cursor.bounds_at_start = survey.at(partition).value_or(Bounds{});
    const auto& last = checkpoint.last_message;
    cursor.must_recognise_last_message = last && last->offset >= cursor.bounds_at_start.oldest;
    starts[partition] = cursor.must_recognise_last_message ? last->offset : checkpoint.next_offset;
  }
  const rd_kafka_resp_err_t code = rd_kafka_assign(client_->handle(), to_list(starts).get());
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw client_->failure(code);
}

bool Consumer::gather(size_t message_limit, size_t byte_limit) {
  if (released_ > 0) return true;
  while (!failure_ && !rewritten_) {
    if (messages_.size() >= message_limit || gathered_bytes_ >= byte_limit) return true;
    const Delivery delivery(rd_kafka_consumer_poll(client_->handle(), 0));
    if (!delivery) break;
    // The delivery is gone from the queue, so reading on after a failure here would lose it.
    try {
      accept(*delivery);
    } catch (...) {
      message_cursors_.resize(messages_.size());
      failure_ = current_error();
    }
  }
  return false;
}

void Consumer::accept(const rd_kafka_message_t& delivery) {
  if (delivery.err != RD_KAFKA_RESP_ERR_NO_ERROR) return accept_event(delivery);
  Cursor* cursor = cursor_of(delivery);
  if (cursor == nullptr) return;
  const Message message = copy_message(delivery, *cursor);
  if (!is_new(*cursor, message)) return;
  message_cursors_.push_back(cursor);
  messages_.push_back(message);
  cursor->read_to = message.offset + 1;
  gathered_bytes_ += sizeof(Message) + delivery.len + delivery.key_len;
  for (const Header& header : message.headers) {
    gathered_bytes_ += sizeof(Header) + header.name.size() + header.value.value_or("").size();
  }
}

void Consumer::accept_event(const rd_kafka_message_t& event) {
  // The group is only a name that assigning needs.
  if (event.err == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED) return;
  Cursor* cursor = cursor_of(event);
  if (event.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    if (cursor != nullptr) cursor->read_to = std::max(cursor->read_to, event.offset);
    return;
  }
  // librdkafka would read on past a batch that is corrupt or that it cannot unpack.
  const std::string source = cursor == nullptr ? "Kafka" : cursor->partition->describe();
  throw Error(sqlstate::connection_failure,
              concat("could not read from ", source, ": ", rd_kafka_message_errstr(&event)));
}

bool Consumer::is_new(Cursor& cursor, const Message& message) {
  if (cursor.must_recognise_last_message) {
    cursor.must_recognise_last_message = false;
    // A later offset means that compaction removed the message, which is no loss.
    const Fingerprint last = cursor.released.last_message.value_or(Fingerprint{});
    if (message.offset == last.offset && fingerprint_of(message).hash != last.hash) {
      rewritten_ = {DataLoss::Kind::Rewritten, *cursor.partition, cursor.released, cursor.bounds_at_start};
    }
  }
  return message.offset >= cursor.read_to;
}

Consumer::Cursor* Consumer::cursor_of(const rd_kafka_message_t& delivery) {
  if (delivery.rkt == nullptr) return nullptr;
  if (delivery.rkt != last_topic_ || delivery.partition != last_cursor_->partition->number) {
    const auto found = cursors_.find({rd_kafka_topic_name(delivery.rkt), delivery.partition});
    if (found == cursors_.end()) return nullptr;
    last_topic_ = delivery.rkt;
    last_cursor_ = &found->second;
  }
  return last_cursor_;
}

Message Consumer::copy_message(const rd_kafka_message_t& delivery, const Cursor& cursor) {
  const int64_t timestamp = rd_kafka_message_timestamp(&delivery, nullptr);
  return {.topic = cursor.partition->topic,
          .partition = delivery.partition,
          .offset = delivery.offset,
          .timestamp_ms = timestamp < 0 ? std::nullopt : std::optional(timestamp),
          .key = copy_bytes(arena_, delivery.key, delivery.key_len),
          .value = copy_bytes(arena_, delivery.payload, delivery.len),
          .headers = copy_headers(arena_, delivery)};
}

Advances Consumer::advances(size_t count) const {
  struct Extent {
    const Message* last_done = nullptr;
    bool has_more = false;
  };
  std::unordered_map<const Cursor*, Extent> extents;
  for (size_t i = messages_.size(); i-- > released_;) {
    const size_t end = released_ + count;
    const bool continues_run = i + 1 < messages_.size() && message_cursors_[i] == message_cursors_[i + 1];
    if (continues_run && i + 1 != end) continue;
    Extent& extent = extents[message_cursors_[i]];
    if (i >= end) {
      extent.has_more = true;
    } else if (extent.last_done == nullptr) {
      extent.last_done = &messages_[i];
    }
  }

  Advances advances;
  for (const auto& [partition, cursor] : cursors_) {
    const auto found = extents.find(&cursor);
    const Extent extent = found == extents.end() ? Extent{} : found->second;
    Checkpoint to = cursor.released;
    if (extent.last_done != nullptr) to = {extent.last_done->offset + 1, fingerprint_of(*extent.last_done)};
    if (!extent.has_more) to.next_offset = cursor.read_to;
    if (to.next_offset != cursor.released.next_offset)
      advances[partition] = {cursor.released.next_offset, to};
  }
  return advances;
}

void Consumer::release(size_t count, const Advances& advances) {
  for (const auto& [partition, advance] : advances) cursors_.at(partition).released = advance.to;
  released_ += count;
  if (released_ < messages_.size()) return;
  messages_.clear();
  message_cursors_.clear();
  arena_.reset();
  released_ = 0;
  gathered_bytes_ = 0;
}

size_t Consumer::prefetched_messages() const {
  return rd_kafka_queue_length(client_->message_queue());
}

size_t Consumer::bytes_per_message() const {
  return messages_.empty() ? 0 : gathered_bytes_ / messages_.size() - sizeof(Message);
}

Survey Consumer::unread(const Survey& survey) const {
  Survey behind;
  for (const auto& [partition, bounds] : survey) {
    const auto found = cursors_.find(partition);
    if (found != cursors_.end() && bounds && found->second.read_to < bounds->newest)
      behind[partition] = bounds;
  }
  return behind;
}

bool Consumer::is_caught_up(const Partition& partition, const Bounds& bounds) const {
  const auto found = cursors_.find(partition);
  return found != cursors_.end() && found->second.released.next_offset >= bounds.newest;
}

}  // namespace kafka_stream::kafka
