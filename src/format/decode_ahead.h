#pragma once

#include <array>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <span>
#include <vector>

#include "base/message.h"
#include "format/decoder.h"

namespace kafka_stream {

// The records of consecutive messages. If there are many, another thread decodes them a little ahead of the
// caller, whose own thread is then free to convert them.
class DecodeAhead {
 public:
  // Nothing else may use the decoder until this is destroyed.
  DecodeAhead(Decoder& decoder, std::span<const Message> messages);
  DecodeAhead(const DecodeAhead&) = delete;
  DecodeAhead& operator=(const DecodeAhead&) = delete;
  ~DecodeAhead();

  // Indexes must not go down. The records last until the next call. Throws what decoding the message threw.
  std::span<const Value> records_of(size_t message);

 private:
  struct Decoded {
    std::span<const Value> records;
    std::span<const Field> first_fields;  // So that they can be prefetched without reading the records.
    std::exception_ptr failure;
  };

  struct Chunk {
    Arena arena;
    size_t first_message = 0;
    std::vector<Decoded> messages;
  };

  void decode_chunk(Chunk& chunk, size_t most_messages);
  void decode_all() noexcept;
  void take_next_chunk();

  Decoder& decoder_;
  const std::span<const Message> messages_;
  size_t next_to_decode_ = 0;
  std::array<Chunk, 8> ring_;
  const Chunk* current_ = nullptr;
  bool has_thread_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  size_t chunks_decoded_ = 0;
  size_t chunks_taken_ = 0;
  bool must_stop_ = false;
  bool has_stopped_ = false;
};

}  // namespace kafka_stream
