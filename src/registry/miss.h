#pragma once

#include <chrono>
#include <optional>

#include "format/schema_source.h"

namespace kafka_stream::registry {

struct Instant {
  static Instant now();

  SchemaUnavailable::Clock::time_point steady;
  // Comparable with a message's timestamp.
  int64_t unix_ms = 0;
};

// What is known of a schema that the registry has not given, and what follows for a message that names it.
class Miss {
 public:
  using Clock = SchemaUnavailable::Clock;

  enum class Verdict {
    Unknown,   // Nothing that is known is recent enough.
    Failed,    // The registry is out of order.
    TooYoung,  // It denies the schema, but may not have heard of it yet.
    Denied,
  };

  void record_failure(Error cause, Clock::time_point now);
  void record_denial(Instant asked, Clock::time_point now);

  Verdict judge(std::optional<int64_t> timestamp_ms, Instant now);
  // Never TooYoung.
  Verdict judge_for_call(Clock::time_point now);

  // For Verdict::Failed.
  const Error& failure() const { return failure_; }
  Clock::time_point ask_again_at() const { return ask_again_at_; }

 private:
  struct Denial {
    Instant asked;
    // Since when the registry has kept denying it.
    Clock::time_point since;
    Clock::time_point expires_at;
  };

  static Verdict deny(Denial& denial, Clock::time_point now);

  std::optional<Denial> denial_;
  Error failure_{sqlstate::connection_failure, ""};
  // Zero unless the last request failed.
  Clock::duration backoff_{};
  Clock::time_point ask_again_at_;
};

}  // namespace kafka_stream::registry
