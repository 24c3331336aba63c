#pragma once

#include <memory>

#include "kafka/login.h"

namespace kafka_stream::kafka {

// OAuth 2's client credentials grant. librdkafka can do it too, but Debian builds it without.
std::unique_ptr<Issuer> token_issuer(const Security& security);

// Reads a token endpoint's answer. If it grants no token, throws an Error whose message is only the cause.
Grant read_token_answer(long status, std::string_view body, std::chrono::system_clock::time_point asked_at);

}  // namespace kafka_stream::kafka
