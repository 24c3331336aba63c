#include "kafka/reach.h"

#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <span>
#include <system_error>

#include "base/text.h"
#include "kafka/request.h"

namespace kafka_stream::kafka {
namespace {

// Returns 0, or the errno.
int try_connecting(const addrinfo& address) {
  const int connection = socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connection < 0) return errno;
  const timeval limit{request_timeout_ms / 1000, 0};
  setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  const int failure = connect(connection, address.ai_addr, address.ai_addrlen) == 0 ? 0 : errno;
  close(connection);
  return failure == EINPROGRESS ? ETIMEDOUT : failure;
}

Reach dial(const std::string& text) {
  const Address address = parse_address(text).value_or(Address{text});
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int code = getaddrinfo(address.host.c_str(), concat(address.port).c_str(), &wanted, &found);
  if (code != 0) return {false, concat(text, ": could not resolve the name: ", gai_strerror(code))};
  int failure = EHOSTUNREACH;
  for (const addrinfo* next = found; next != nullptr && failure != 0; next = next->ai_next) {
    failure = try_connecting(*next);
  }
  freeaddrinfo(found);
  return {failure == 0,
          concat(text, ": ", failure == 0 ? "reachable" : std::generic_category().message(failure))};
}

}  // namespace

Dial::Dial(std::string_view address) {
  auto job =
      std::make_shared<std::packaged_task<Reach()>>([text = std::string(address)] { return dial(text); });
  outcome_ = job->get_future();
  run_in_background([job] { (*job)(); });
}

std::optional<Reach> Dial::poll() {
  if (outcome_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return std::nullopt;
  return outcome_.get();
}

Cluster describe_cluster(Client& client) {
  const rd_kafka_metadata_t* answer = nullptr;
  const rd_kafka_resp_err_t code =
      rd_kafka_metadata(client.handle(), 1, nullptr, &answer, request_timeout_ms);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw client.failure(code);
  const Metadata metadata(answer);
  Cluster cluster{{}, metadata->topic_cnt};
  for (const rd_kafka_metadata_broker_t& broker : std::span(metadata->brokers, metadata->broker_cnt)) {
    const std::string_view host = broker.host;
    const bool is_ipv6 = host.find(':') != std::string_view::npos;
    cluster.advertised.push_back(is_ipv6 ? concat('[', host, "]:", broker.port)
                                         : concat(host, ':', broker.port));
  }
  return cluster;
}

}  // namespace kafka_stream::kafka
