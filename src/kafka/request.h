#pragma once

#include <chrono>
#include <future>
#include <memory>
#include <optional>

#include "kafka/background.h"
#include "kafka/client.h"

namespace kafka_stream::kafka {

inline constexpr int request_timeout_ms = 10'000;

// A blocking question to the brokers, asked in the background. Dropping it abandons the answer.
template <typename Answer>
class Request {
 public:
  // `ask` takes the Client, and must own everything else that it uses.
  template <typename Ask>
  Request(const std::shared_ptr<Client>& client, Ask ask) : client_(client) {
    auto job = std::make_shared<std::packaged_task<Answer(Client&)>>(std::move(ask));
    answer_ = job->get_future();
    run_in_background([client, job] { (*job)(*client); });
  }

  // The answer, once: nothing while it is awaited. Throws if the request failed.
  std::optional<Answer> poll() {
    client_->serve_events();
    if (answer_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) return answer_.get();
    // A host's second address, or a broker that closed an idle connection, answers well within this.
    constexpr std::chrono::seconds patience{2};
    if (client_->time_disconnected() > patience && std::chrono::steady_clock::now() - asked_at_ > patience) {
      throw client_->failure(RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN);
    }
    return std::nullopt;
  }

 private:
  std::shared_ptr<Client> client_;
  std::future<Answer> answer_;
  std::chrono::steady_clock::time_point asked_at_ = std::chrono::steady_clock::now();
};

}  // namespace kafka_stream::kafka
