#pragma once

#include <algorithm>
#include <cstdint>

#include "base/error.h"
#include "base/message.h"
#include "base/text.h"
#include "base/value.h"

namespace kafka_stream {

inline constexpr size_t max_schema_text_bytes = 4 * max_message_bytes;

// What reading one message may use up. Values and names can take no bytes at all, so its size bounds nothing.
class Allowance {
 public:
  Allowance(size_t limit, const char* what) : limit_(limit), left_(limit), what_(what) {}

  void spend(uint64_t amount) {
    if (amount > left_) refuse();
    left_ -= amount;
  }

 private:
  [[noreturn, gnu::noinline]] void refuse() const {
    throw Error(sqlstate::limit_exceeded, concat("the message expands to more than ", limit_, ' ', what_));
  }

  size_t limit_;
  size_t left_;
  const char* what_;
};

// For the text that a schema makes of a message's bytes.
class TextAllowance {
 public:
  explicit TextAllowance(size_t message_bytes)
      : text_(std::min((size_t{4} << 20) + 1024 * message_bytes, max_schema_text_bytes),
              "bytes of names and digits") {}

  void spend(size_t bytes) { text_.spend(bytes); }

  // Returns `made`.
  Value charged(const Value& made, size_t encoded_bytes) {
    if (made.kind() == Kind::String || made.kind() == Kind::Number) text_.spend(made.text().size());
    if (made.kind() == Kind::Number && encoded_bytes > longest_quick_decimal)
      slow_decimals_.spend(encoded_bytes);
    return made;
  }

 private:
  // Spelling a decimal takes time in the square of its length, which shows only beyond this one.
  static constexpr size_t longest_quick_decimal = 32;

  Allowance text_;
  Allowance slow_decimals_{size_t{1} << 20, "bytes of very long decimals"};
};

}  // namespace kafka_stream
