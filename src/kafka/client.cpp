#include "kafka/client.h"

#include <sys/prctl.h>

#include <algorithm>
#include <utility>

#include "base/message.h"
#include "kafka/background.h"
#include "kafka/secure_conf.h"

namespace kafka_stream::kafka {
namespace {

constexpr size_t most_debug_lines = 10'000;
// Closing has no time limit, so a broker that made it hang could otherwise pile up threads without bound.
constexpr int most_closing_clients = 2048;

std::atomic<int> closing_clients{0};

// When rd_kafka_new fails, all but recent versions free the configuration's interceptors, and destroying it
// would free them again. So it is left. To keep retries from leaking, later ones are tried out first.
std::atomic<rd_kafka_conf_t*> abandoned_conf{nullptr};

bool is_producer(const Properties& properties) {
  return properties.contains("transactional.id");
}

// This also bounds the buffer that zstd is unpacked into, which grows in steps of three times. It must hold
// the largest message, any batch that a broker takes by default, and a whole fetch.
size_t largest_answer(const Properties& properties) {
  constexpr size_t framing_bytes = 512;
  const auto fetch = properties.find("fetch.max.bytes");
  const size_t fetch_bytes = fetch == properties.end() ? 0 : parse_integer<size_t>(fetch->second).value_or(0);
  return std::max(4 * max_message_bytes, fetch_bytes + framing_bytes);
}

Conf make_conf(const Properties& properties) {
  static const Properties common{
      {"client.id", "kafka_stream"},        {"log.queue", "true"},
      {"socket.keepalive.enable", "true"},  {"socket.nagle.disable", "true"},
      {"reconnect.backoff.max.ms", "2000"},
  };
  static const Properties for_consumers{
      // Assigning needs a group's name. The group is never joined.
      {"group.id", "kafka_stream"},
      {"enable.auto.commit", "false"},
      {"enable.auto.offset.store", "false"},
      // Any other choice would skip or repeat messages silently.
      {"auto.offset.reset", "error"},
      {"isolation.level", "read_committed"},
      {"check.crcs", "true"},
      // These events tell how far transaction markers and aborted messages reach.
      {"enable.partition.eof", "true"},
      {"fetch.error.backoff.ms", "100"},
      // For a consumer this is only a lower bound on fetch.max.bytes.
      {"message.max.bytes", "1000"},
  };
  Properties defaults = is_producer(properties) ? common : overlay(common, for_consumers);
  if (!is_producer(properties))
    defaults["receive.message.max.bytes"] = std::to_string(largest_answer(properties));
  Conf conf(rd_kafka_conf_new());
  for (const auto& [name, value] : overlay(defaults, properties)) {
    if (!is_profile_option(name)) set_property(conf.get(), name, value);
  }
  return conf;
}

// librdkafka's main thread rounds its sleeps down to milliseconds, and spins until each timer is due. Threads
// inherit this slack, and so oversleep instead.
rd_kafka_t* new_handle(const Properties& properties, rd_kafka_conf_t* conf, ErrorText& cause) {
  constexpr unsigned long slack_ns = 3'000'000;
  const unsigned long own_slack_ns = prctl(PR_GET_TIMERSLACK);
  prctl(PR_SET_TIMERSLACK, slack_ns);
  const rd_kafka_type_t type = is_producer(properties) ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER;
  rd_kafka_t* handle = rd_kafka_new(type, conf, cause.data(), cause.size());
  prctl(PR_SET_TIMERSLACK, own_slack_ns);
  return handle;
}

void close_in_background(Client* client) noexcept {
  const auto close = [client] {
    delete client;
    --closing_clients;
  };
  ++closing_clients;
  try {
    run_in_background(close);
  } catch (...) {
    close();
  }
}

Error creation_failure(const Security& security, const std::string& cause) {
  Error error(sqlstate::connection_failure,
              concat("could not create a Kafka client: ", security.without_secrets(cause)));
  if (cause.starts_with("ssl.key.") || cause.starts_with("Private key")) {
    error.hint = R"(Check "ssl.key.password", and that the key is in PEM and belongs to the certificate.)";
  }
  return error;
}

// With no brokers, it connects to nothing.
void try_without_interceptors(Properties properties, const Security& security) {
  properties.erase("bootstrap.servers");
  Conf conf = make_conf(properties);
  std::optional<MemoryFile> certificate_chain;
  configure_security(conf.get(), security, certificate_chain);
  rd_kafka_conf_set_log_cb(conf.get(), nullptr);
  ErrorText cause{};
  rd_kafka_t* handle = new_handle(properties, conf.get(), cause);
  if (handle == nullptr) throw creation_failure(security, cause.data());
  [[maybe_unused]] const rd_kafka_conf_t* now_owned_by_handle = conf.release();
  rd_kafka_destroy(handle);
}

}  // namespace

std::shared_ptr<Client> Client::open(const Properties& properties) {
  if (closing_clients > most_closing_clients) {
    throw Error(sqlstate::insufficient_resources, "too many Kafka connections are still closing");
  }
  std::shared_ptr<Client> client(new Client(properties), close_in_background);
  if (client->login_) client->login_->join(client->handle_);
  return client;
}

Client::Client(const Properties& properties)
    : brokers_(properties.at("bootstrap.servers")),
      debugging_(properties.contains("debug")),
      security_(read_security(properties)) {
  const int wakeup = wakeup_write_fd();
  Conf conf = make_conf(properties);
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_error_cb(conf.get(), on_error);
  rd_kafka_conf_set_stats_cb(conf.get(), on_statistics);
  rd_kafka_conf_set_log_cb(conf.get(), on_log);
  if (is_producer(properties)) rd_kafka_conf_set_dr_msg_cb(conf.get(), on_delivery);
  if (abandoned_conf != nullptr) try_without_interceptors(properties, security_);
  std::optional<MemoryFile> certificate_chain;
  configure_security(conf.get(), security_, certificate_chain);
  login_ = Login::share(security_);
  rd_kafka_conf_interceptor_add_on_new(conf.get(), "kafka_stream", on_new, this);

  ErrorText cause{};
  handle_ = new_handle(properties, conf.get(), cause);
  if (handle_ == nullptr) {
    abandoned_conf = conf.release();
    throw creation_failure(security_, cause.data());
  }
  [[maybe_unused]] const rd_kafka_conf_t* now_owned_by_handle = conf.release();
  rd_kafka_set_log_queue(handle_, nullptr);
  if (!is_producer(properties)) messages_.reset(rd_kafka_queue_get_consumer(handle_));
  events_.reset(rd_kafka_queue_get_main(handle_));
  for (const Queue* queue : {&messages_, &events_}) {
    if (*queue) rd_kafka_queue_io_event_enable(queue->get(), wakeup, "k", 1);
  }
}

Client::~Client() {
  is_closing_ = true;
  if (login_) login_->leave(handle_);
  messages_.reset();
  events_.reset();
  rd_kafka_destroy(handle_);
}

void Client::serve_events() {
  rd_kafka_poll(handle_, 0);
}

std::vector<std::string> Client::take_debug_lines() {
  const std::lock_guard lock(mutex_);
  return std::exchange(debug_lines_, {});
}

Deliveries Client::take_deliveries() {
  const std::lock_guard lock(mutex_);
  return std::exchange(deliveries_, {});
}

std::string Client::take_statistics() {
  const std::lock_guard lock(mutex_);
  return std::exchange(statistics_, {});
}

std::optional<std::chrono::steady_clock::duration> Client::time_disconnected() const {
  const std::optional<Login::Trouble> trouble = login_ ? login_->trouble() : std::nullopt;
  const std::lock_guard lock(mutex_);
  std::optional<std::chrono::steady_clock::time_point> since = disconnected_at_;
  // Without a token or a ticket no connection is tried, so none is lost.
  if (!since && !has_answered_ && trouble) since = trouble->failed_at;
  if (!since) return std::nullopt;
  return std::chrono::steady_clock::now() - *since;
}

void Client::note_answer() {
  const std::lock_guard lock(mutex_);
  disconnected_at_.reset();
  diagnosis_.reset();
  has_answered_ = true;
}

Error Client::failure(rd_kafka_resp_err_t code) const {
  const bool is_brokers_answer = code > RD_KAFKA_RESP_ERR_NO_ERROR;
  if (is_brokers_answer) {
    return {sqlstate::connection_failure,
            concat("Kafka at ", in_quotes(brokers_), " refused a request: ", rd_kafka_err2str(code))};
  }
  if (std::optional<Login::Trouble> trouble = login_ ? login_->trouble() : std::nullopt)
    return trouble->error;
  const std::lock_guard lock(mutex_);
  if (diagnosis_) return diagnosis_->error;
  return diagnose(security_, brokers_, RD_KAFKA_RESP_ERR__TRANSPORT, rd_kafka_err2str(code),
                  rd_kafka_version())
      .error;
}

rd_kafka_resp_err_t Client::on_new(rd_kafka_t* handle, const rd_kafka_conf_t* /*conf*/, void* self,
                                   char* /*cause*/, size_t /*cause_size*/) noexcept {
  const auto count_fetch = [](rd_kafka_t*, int, const char*, int32_t broker, int16_t request, int16_t,
                              int32_t, size_t bytes, int64_t, rd_kafka_resp_err_t code, void* client) {
    constexpr int16_t fetch_request = 1;
    if (request == fetch_request && code == RD_KAFKA_RESP_ERR_NO_ERROR)
      static_cast<Client*>(client)->fetches_.note(broker, bytes);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  };
  rd_kafka_interceptor_add_on_response_received(handle, "kafka_stream", count_fetch, self);
  if (static_cast<Client*>(self)->security_.mechanism != Mechanism::Gssapi) return RD_KAFKA_RESP_ERR_NO_ERROR;
  return rd_kafka_interceptor_add_on_thread_start(handle, "kafka_stream", on_thread_start, self);
}

rd_kafka_resp_err_t Client::on_thread_start(rd_kafka_t* /*handle*/, rd_kafka_thread_type_t type,
                                            const char* name, void* self) noexcept {
  const auto& client = *static_cast<Client*>(self);
  // The internal broker connects to nothing, and rd_kafka_new may wait for it.
  if (type == RD_KAFKA_THREAD_BROKER && !std::string_view(name).ends_with("/internal"))
    client.login_->admit_thread(client.is_closing_);
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

void Client::on_error(rd_kafka_t* /*handle*/, int code, const char* reason, void* self) noexcept {
  auto& client = *static_cast<Client*>(self);
  if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION && client.login_) client.login_->renew_early();
  const std::lock_guard lock(client.mutex_);
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
    if (!client.disconnected_at_) client.disconnected_at_ = std::chrono::steady_clock::now();
    return;
  }
  try {
    Diagnosis latest = diagnose(client.security_, client.brokers_, code, reason, rd_kafka_version());
    if (latest.is_refusal || !client.diagnosis_ || !client.diagnosis_->is_refusal)
      client.diagnosis_ = std::move(latest);
  } catch (const std::exception&) {
    client.diagnosis_.reset();
  }
}

void Client::on_delivery(rd_kafka_t* /*handle*/, const rd_kafka_message_t* message, void* self) noexcept {
  auto& client = *static_cast<Client*>(self);
  const std::lock_guard lock(client.mutex_);
  Deliveries& deliveries = client.deliveries_;
  // A broker's answer says more than the purge of other messages that follows it.
  if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
    if (deliveries.failure == RD_KAFKA_RESP_ERR_NO_ERROR || (deliveries.failure < 0 && message->err > 0))
      deliveries.failure = message->err;
    return;
  }
  try {
    deliveries.last_offsets[message->partition] = message->offset;
  } catch (const std::bad_alloc&) {
    deliveries.failure = RD_KAFKA_RESP_ERR__CRIT_SYS_RESOURCE;
  }
}

int Client::on_statistics(rd_kafka_t* /*handle*/, char* json, size_t length, void* self) noexcept {
  auto& client = *static_cast<Client*>(self);
  const std::lock_guard lock(client.mutex_);
  try {
    client.statistics_.assign(json, length);
  } catch (const std::bad_alloc&) {
    client.statistics_.clear();
  }
  return 0;
}

void Client::on_log(const rd_kafka_t* handle, int /*level*/, const char* facility,
                    const char* line) noexcept {
  auto& client = *static_cast<Client*>(rd_kafka_opaque(handle));
  const std::lock_guard lock(client.mutex_);
  if (!client.debugging_ || client.debug_lines_.size() >= most_debug_lines) return;
  try {
    client.debug_lines_.push_back(client.security_.without_secrets(concat(facility, ' ', line)));
  } catch (const std::exception&) {
    client.debug_lines_.clear();
  }
}

}  // namespace kafka_stream::kafka
