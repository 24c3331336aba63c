#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "kafka/diagnosis.h"
#include "kafka/fetch_tally.h"
#include "kafka/handles.h"
#include "kafka/login.h"
#include "kafka/settings.h"

namespace kafka_stream::kafka {

// What has become of a producer's messages.
struct Deliveries {
  rd_kafka_resp_err_t failure = RD_KAFKA_RESP_ERR_NO_ERROR;
  std::map<int32_t, int64_t> last_offsets;  // By partition.
};

// A librdkafka handle and what it has said about its connections. Safe to share between threads.
class Client : public std::enable_shared_from_this<Client> {
 public:
  // Returns at once. When the last owner lets go, the client is closed in the background.
  // For the main thread only. `properties` may have a profile's options. A transactional.id makes it a
  // producer.
  static std::shared_ptr<Client> open(const Properties& properties);

  ~Client();

  rd_kafka_t* handle() const { return handle_; }
  // Null if it needs no token or ticket.
  const std::shared_ptr<Login>& login() const { return login_; }
  rd_kafka_queue_t* message_queue() const { return messages_.get(); }

  // Takes in the library's errors and log lines. Call it whenever the process is woken.
  void serve_events();
  std::vector<std::string> take_debug_lines();
  // Its statistics as JSON, if there are new ones. They need statistics.interval.ms.
  std::string take_statistics();

  Deliveries take_deliveries();
  size_t take_fetch_rounds() { return fetches_.take_rounds(); }
  // A pause is counted before the messages that end it can be read.
  FetchTally::Clock::duration take_longest_fetch_pause() { return fetches_.take_longest_pause(); }

  // How long ago every connection was lost, if no request has been answered since.
  std::optional<std::chrono::steady_clock::duration> time_disconnected() const;
  void note_answer();

  // The error for a failed request, with the cause that the connections last gave.
  Error failure(rd_kafka_resp_err_t code) const;

 private:
  explicit Client(const Properties& properties);

  static rd_kafka_resp_err_t on_new(rd_kafka_t* handle, const rd_kafka_conf_t* conf, void* self, char* cause,
                                    size_t cause_size) noexcept;
  static rd_kafka_resp_err_t on_thread_start(rd_kafka_t* handle, rd_kafka_thread_type_t type,
                                             const char* name, void* self) noexcept;
  static void on_error(rd_kafka_t* handle, int code, const char* reason, void* self) noexcept;
  static void on_delivery(rd_kafka_t* handle, const rd_kafka_message_t* message, void* self) noexcept;
  static int on_statistics(rd_kafka_t* handle, char* json, size_t length, void* self) noexcept;
  static void on_log(const rd_kafka_t* handle, int level, const char* facility, const char* line) noexcept;

  const std::string brokers_;
  const bool debugging_;
  const Security security_;
  std::shared_ptr<Login> login_;
  std::atomic<bool> is_closing_ = false;
  FetchTally fetches_;
  rd_kafka_t* handle_ = nullptr;
  Queue messages_;
  Queue events_;

  mutable std::mutex mutex_;
  std::optional<Diagnosis> diagnosis_;
  bool has_answered_ = false;
  std::optional<std::chrono::steady_clock::time_point> disconnected_at_;
  std::vector<std::string> debug_lines_;
  std::string statistics_;
  Deliveries deliveries_;
};

}  // namespace kafka_stream::kafka
