#pragma once

#include <chrono>
#include <memory>
#include <utility>

#include "kafka/client.h"
#include "kafka/request.h"

// Using Kafka clients in a server process.
namespace kafka_stream::pg {

std::shared_ptr<kafka::Client> open_client(const kafka::Properties& properties);

// Sleeps until the latch is set, a client has news or the time is up. Then checks for interrupts.
void wait_for_wakeup(std::chrono::milliseconds longest);

// Asks the brokers a blocking question, in a way that a cancel or a shutdown interrupts.
template <typename Ask>
auto ask(const std::shared_ptr<kafka::Client>& client, Ask question) {
  kafka::Request<std::invoke_result_t<Ask, kafka::Client&>> request(client, std::move(question));
  for (;;) {
    if (auto answer = request.poll()) return std::move(*answer);
    wait_for_wakeup(std::chrono::milliseconds(100));
  }
}

}  // namespace kafka_stream::pg
