#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"

namespace kafka_stream {

// What Debezium sends for a large value that an update has not changed, in the form of each type of column.
class ToastPlaceholder {
 public:
  explicit ToastPlaceholder(std::string text);

  bool matches(const Value& value) const;

 private:
  bool matches_array(std::span<const Value> items) const;

  std::string text_;
  std::vector<std::string> spellings_;  // As text, as bytes in each encoding, and as an hstore in JSON.
  std::string uuid_;
};

}  // namespace kafka_stream
