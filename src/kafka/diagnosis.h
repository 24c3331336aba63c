#pragma once

#include <string>

#include "base/error.h"
#include "kafka/security.h"

namespace kafka_stream::kafka {

// What a failed connection means to the user.
struct Diagnosis {
  Error error;
  // The broker was reached and said no, which matters more than that another address gave no answer.
  bool is_refusal = false;
};

inline constexpr const char* oversize_batch_hint =
    R"(If a producer has written a very large batch, raise "receive.message.max.bytes" in the option "kafka".)";

// `code` and `reason` are librdkafka's, and `library_version` is as rd_kafka_version gives it.
Diagnosis diagnose(const Security& security, std::string_view brokers, int code, std::string_view reason,
                   int library_version);

}  // namespace kafka_stream::kafka
