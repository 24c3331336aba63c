#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "base/json_output.h"
#include "format/decoder.h"
#include "format/json.h"

namespace kafka_stream {

inline std::string as_json(const Value& value) {
  std::string text;
  append_json(value, text);
  return text;
}

// The records as a JSON array. The bytes after the message are `padding`, as a neighbour's might be.
inline std::string decoded(Decoder& decoder, std::string_view message, char padding = '}') {
  Arena arena;
  const std::string padded = std::string(message) + std::string(Arena::padding, padding);
  Message literal;
  literal.value = {padded.data(), message.size()};
  return as_json(Value::array(decoder.decode(literal, arena)));
}

// What `work` throws, on one line; empty if it throws nothing.
template <typename Work>
std::string failure_of(Work work) {
  try {
    work();
  } catch (const Error& error) {
    return error.describe();
  }
  return {};
}

}  // namespace kafka_stream

#define EXPECT_FAILS_WITH(statement, words) \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, words, kafka_stream::failure_of([&] { statement; }))
