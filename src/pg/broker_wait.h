#pragma once

#include <chrono>
#include <memory>
#include <utility>

#include "kafka/client.h"
#include "kafka/request.h"

// Using Kafka clients in a server process.
namespace kafka_stream::pg {

// To be called before anything runs in the background.
void prepare_for_threads();

std::shared_ptr<kafka::Client> open_client(const kafka::Properties& properties);

// Sleeps until the latch is set, a client has news or the time is up. Then checks for interrupts.
void wait_for_wakeup(std::chrono::milliseconds longest);

// Waits for a Request or the like, in a way that a cancel or a shutdown interrupts.
template <typename Pending>
auto await(Pending pending) {
  for (;;) {
    if (auto answer = pending.poll()) return std::move(*answer);
    wait_for_wakeup(std::chrono::milliseconds(100));
  }
}

// Asks the brokers a blocking question, and waits for the answer.
template <typename Ask>
auto ask(const std::shared_ptr<kafka::Client>& client, Ask question) {
  return await(kafka::Request<std::invoke_result_t<Ask, kafka::Client&>>(client, std::move(question)));
}

}  // namespace kafka_stream::pg
