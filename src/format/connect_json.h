#pragma once

#include <list>
#include <optional>
#include <string>
#include <string_view>

#include "base/members.h"
#include "format/connect_schema.h"

namespace kafka_stream {

// Takes payloads out of Kafka Connect's {"schema": ..., "payload": ...}, with their schemas' types. A payload
// that is a record and had a schema is marked Logical::Typed.
class ConnectJson {
 public:
  static bool may_be_wrapper(const Value& value) {
    return value.kind() == Kind::Record && value.fields().size() == 2 &&
           find_member(value, "payload") != nullptr;
  }

  // Nothing if `value` is no such wrapper. If it is all of `text`, which it points into, then texts that
  // start the same way become known.
  std::optional<Value> unwrap(const Value& value, Arena& arena, TextAllowance& allowance,
                              std::string_view text = {});

  // A schema is often ten times as long as its payload, so one that is known is compared and not parsed.
  // `text` lies in an Arena. Nothing if it has to be parsed whole, which will also find any fault.
  std::optional<Value> unwrap_known(std::string_view text, Arena& arena);

 private:
  struct Known {
    std::string start;  // All that comes before the payload.
    ConnectSchema schema;
  };

  std::list<Known> known_;  // The last used comes first.
};

}  // namespace kafka_stream
