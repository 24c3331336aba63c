#include "format/decode_ahead.h"

#include <algorithm>

#include "kafka/background.h"

namespace kafka_stream {
namespace {

constexpr size_t messages_per_chunk = 512;
constexpr size_t bytes_per_chunk = size_t{256} << 10;
// A chunk has at least one message, which may expand to any size.
constexpr size_t most_bytes_waiting = size_t{8} << 20;
constexpr size_t messages_prefetched = 4;

// Another core wrote these bytes, so the first reading of each line would wait for it.
void prefetch(std::span<const std::byte> bytes) {
  constexpr size_t cache_line = 64;
  constexpr size_t most_bytes = 512;
  for (size_t i = 0; i < std::min(bytes.size(), most_bytes); i += cache_line) __builtin_prefetch(&bytes[i]);
}

void prefetch_value(std::span<const Message> messages, size_t index) {
  if (index < messages.size()) {
    const std::string_view value = messages[index].value.value_or("");
    prefetch(std::as_bytes(std::span(value)));
  }
}

}  // namespace

DecodeAhead::DecodeAhead(Decoder& decoder, std::span<const Message> messages)
    : decoder_(decoder), messages_(messages) {
  if (!kafka::is_worth_a_thread(messages)) return;
  for (Chunk& chunk : ring_) chunk.messages.reserve(messages_per_chunk);
  kafka::run_in_background([this] { decode_all(); });
  has_thread_ = true;
}

DecodeAhead::~DecodeAhead() {
  std::unique_lock lock(mutex_);
  must_stop_ = true;
  changed_.notify_all();
  changed_.wait(lock, [&] { return has_stopped_ || !has_thread_; });
}

std::span<const Value> DecodeAhead::records_of(size_t message) {
  while (current_ == nullptr || message >= current_->first_message + current_->messages.size())
    take_next_chunk();
  const size_t index = message - current_->first_message;
  prefetch_value(messages_, message + messages_prefetched);
  if (index + messages_prefetched < current_->messages.size())
    prefetch(std::as_bytes(current_->messages[index + messages_prefetched].first_fields));
  const Decoded& decoded = current_->messages[index];
  if (decoded.failure) std::rethrow_exception(decoded.failure);
  return decoded.records;
}

void DecodeAhead::take_next_chunk() {
  if (!has_thread_) {
    decode_chunk(ring_.front(), 1);
    current_ = &ring_.front();
    return;
  }
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return chunks_decoded_ > chunks_taken_; });
  current_ = &ring_.at(chunks_taken_++ % ring_.size());
  changed_.notify_all();
}

void DecodeAhead::decode_chunk(Chunk& chunk, size_t most_messages) {
  chunk.arena.reset();
  chunk.messages.clear();
  chunk.first_message = next_to_decode_;
  size_t message_bytes = 0;
  while (next_to_decode_ < messages_.size() && chunk.messages.size() < most_messages &&
         std::max(chunk.arena.reserved_bytes(), message_bytes) < bytes_per_chunk) {
    prefetch_value(messages_, next_to_decode_ + messages_prefetched);
    message_bytes += messages_[next_to_decode_].value.value_or("").size();
    Decoded& decoded = chunk.messages.emplace_back();
    try {
      decoded.records = decoder_.decode(messages_[next_to_decode_++], chunk.arena);
      if (!decoded.records.empty() && decoded.records.front().kind() == Kind::Record)
        decoded.first_fields = decoded.records.front().fields();
    } catch (...) {
      decoded.failure = std::current_exception();
    }
  }
}

void DecodeAhead::decode_all() noexcept {
  // The chunk that was taken last is still in use.
  const auto has_room = [&] {
    size_t bytes_waiting = 0;
    for (size_t i = chunks_taken_; i < chunks_decoded_; ++i)
      bytes_waiting += ring_.at(i % ring_.size()).arena.reserved_bytes();
    return bytes_waiting < most_bytes_waiting && chunks_decoded_ + 1 < chunks_taken_ + ring_.size();
  };
  size_t chunks_freed = 0;
  std::unique_lock lock(mutex_);
  while (next_to_decode_ < messages_.size()) {
    changed_.wait(lock, [&] { return must_stop_ || has_room(); });
    if (must_stop_) break;
    Chunk& chunk = ring_.at(chunks_decoded_ % ring_.size());
    const size_t taken = chunks_taken_;
    lock.unlock();
    for (; chunks_freed + 1 < taken; ++chunks_freed) ring_.at(chunks_freed % ring_.size()).arena.reset();
    decode_chunk(chunk, messages_per_chunk);
    lock.lock();
    ++chunks_decoded_;
    changed_.notify_all();
  }
  has_stopped_ = true;
  changed_.notify_all();
}

}  // namespace kafka_stream
