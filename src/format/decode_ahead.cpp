#include "format/decode_ahead.h"

#include "kafka/background.h"

namespace kafka_stream {
namespace {

constexpr size_t messages_worth_a_thread = 2000;
constexpr size_t messages_per_chunk = 512;
constexpr size_t bytes_per_chunk = size_t{256} << 10;

}  // namespace

DecodeAhead::DecodeAhead(Decoder& decoder, std::span<const Message> messages)
    : decoder_(decoder), messages_(messages) {
  if (messages.size() < messages_worth_a_thread) return;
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
  const Decoded& decoded = current_->messages[message - current_->first_message];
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
  while (next_to_decode_ < messages_.size() && chunk.messages.size() < most_messages &&
         chunk.arena.reserved_bytes() < bytes_per_chunk) {
    Decoded& decoded = chunk.messages.emplace_back();
    try {
      decoded.records = decoder_.decode(messages_[next_to_decode_++], chunk.arena);
    } catch (...) {
      decoded.failure = std::current_exception();
    }
  }
}

void DecodeAhead::decode_all() noexcept {
  std::unique_lock lock(mutex_);
  while (next_to_decode_ < messages_.size()) {
    // The chunk that was taken last is still in use.
    changed_.wait(lock, [&] { return must_stop_ || chunks_decoded_ + 1 < chunks_taken_ + ring_.size(); });
    if (must_stop_) break;
    Chunk& chunk = ring_.at(chunks_decoded_ % ring_.size());
    lock.unlock();
    decode_chunk(chunk, messages_per_chunk);
    lock.lock();
    ++chunks_decoded_;
    changed_.notify_all();
  }
  has_stopped_ = true;
  changed_.notify_all();
}

}  // namespace kafka_stream
