#pragma once

#include <simdjson.h>

#include <string_view>

// Reading a web service's answer, which may be anything.
namespace kafka_stream::kafka {

using JsonMember = simdjson::simdjson_result<simdjson::dom::element>;

// Empty if it is absent or no string.
inline std::string_view text_of(JsonMember member) {
  std::string_view text;
  return member.get(text) == simdjson::SUCCESS ? text : "";
}

inline std::string_view first_line_of(JsonMember member) {
  const std::string_view text = text_of(member);
  return text.substr(0, text.find_first_of("\r\n"));
}

}  // namespace kafka_stream::kafka
