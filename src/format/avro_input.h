#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/error.h"
#include "base/text.h"

namespace kafka_stream {

// Takes Avro's primitive encodings off the front of some bytes, and throws where they are malformed.
class AvroInput {
 public:
  explicit AvroInput(std::string_view bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  size_t left() const { return end_ - next_; }

  template <typename... Parts>
  [[noreturn, gnu::cold, gnu::noinline]] static void fail(Parts... parts) {
    throw Error(sqlstate::invalid_binary, concat(parts...));
  }

  int64_t take_long() {
    uint64_t zigzag = 0;
    for (int shift = 0;; shift += 7) {
      if (next_ == end_) fail("the message ends too soon");
      const auto byte = static_cast<uint8_t>(*next_++);
      if (shift == 63 && byte > 1) fail("an integer has more than 64 bits");
      zigzag |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return static_cast<int64_t>(zigzag >> 1 ^ -(zigzag & 1));
    }
  }

  int32_t take_int() {
    const int64_t number = take_long();
    if (number != static_cast<int32_t>(number)) fail(number, " is out of range for an int");
    return static_cast<int32_t>(number);
  }

  bool take_boolean() {
    const int byte = take_little_endian<uint8_t>();
    if (byte > 1) fail("a boolean is ", byte, ", not 0 or 1");
    return byte == 1;
  }

  // The place of one among `count` choices.
  size_t take_index(size_t count, const char* choice) {
    const int64_t index = take_long();
    if (static_cast<uint64_t>(index) >= count) fail("there is no ", choice, ' ', index, " among its ", count);
    return index;
  }

  std::string_view take(size_t size) {
    if (size > left()) fail("a length of ", size, " runs past the end of the message");
    next_ += size;
    return {next_ - size, size};
  }

  size_t take_length() {
    const int64_t size = take_long();
    if (size < 0) fail("a length of ", size, " is negative");
    return size;
  }

  std::string_view take_bytes() { return take(take_length()); }

  // How many items the next block of an array or a map has; 0 at their end.
  uint64_t take_block_count() {
    const int64_t count = take_long();
    if (count >= 0) return count;
    take_length();  // Of the block, for readers that skip it.
    return -static_cast<uint64_t>(count);
  }

  template <typename Number>
  Number take_little_endian() {
    static_assert(std::endian::native == std::endian::little);
    Number number{};
    std::memcpy(&number, take(sizeof number).data(), sizeof number);
    return number;
  }

 private:
  const char* next_;
  const char* end_;
};

}  // namespace kafka_stream
