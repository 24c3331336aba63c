#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "format/schema.h"

namespace kafka_stream {

struct SchemaId {
  int32_t number = 0;
  std::string guid;  // In the usual text form. If it is not empty, it stands for `number`.

  auto operator<=>(const SchemaId&) const = default;

  std::string describe() const { return guid.empty() ? std::to_string(number) : guid; }
};

struct SchemaQuery {
  SchemaId id;
  std::string_view topic;  // Empty for a literal.
  bool is_key = false;
  // When the message was written. None for a literal.
  std::optional<int64_t> timestamp_ms;
};

// The schema cannot be had yet, through no fault of the message.
struct SchemaUnavailable : Error {
  using Clock = std::chrono::steady_clock;

  SchemaUnavailable(Error cause, bool failed, Clock::time_point next)
      : Error(std::move(cause)), has_failed(failed), ask_again_at(next) {}

  // False while a first request is merely under way. True from its failure until one succeeds.
  bool has_failed;
  // Asking is pointless before this, unless background work has ended and woken the process.
  Clock::time_point ask_again_at;
};

// Where decoders get the schemas that messages name. Any thread may call it, and it never waits.
class SchemaSource {
 public:
  virtual ~SchemaSource() = default;

  // Starts to fetch a schema that is not at hand, and throws SchemaUnavailable. Any other Error is the
  // message's fault: SQLSTATE undefined_object if the registry has no such schema, or else what compiling it
  // threw. Null for a JSON Schema.
  virtual std::shared_ptr<const Schema> find(const SchemaQuery& query) = 0;
};

}  // namespace kafka_stream
