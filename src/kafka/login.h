#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "base/error.h"
#include "kafka/handles.h"
#include "kafka/security.h"

namespace kafka_stream::kafka {

// A credential that expires.
struct Grant {
  std::string token;  // Empty for a ticket, which stays in its cache.
  std::chrono::system_clock::time_point expires_at;
};

// Where grants come from: a token endpoint, or a Kerberos KDC.
class Issuer {
 public:
  virtual ~Issuer() = default;

  // Blocks, on the login's thread.
  virtual Grant fetch() = 0;
  // The error for a fetch that failed, or that is taking too long.
  virtual Error failure(std::string_view cause) const = 0;

  // On the main thread, before each client is made.
  virtual void prepare_process() {}
  // On each of a client's broker threads, before it connects.
  virtual void prepare_thread() const noexcept {}
  virtual void hand_over(const Grant& /*grant*/, rd_kafka_t* /*client*/) const {}
};

// Keeps a grant fresh in the background. A process's clients with the same options share one login.
class Login {
 public:
  struct Trouble {
    Error error;
    std::optional<std::chrono::steady_clock::time_point> failed_at;  // None while the first fetch is awaited.
  };

  // Null if the mechanism needs none. For the main thread only.
  static std::shared_ptr<Login> share(const Security& security);

  explicit Login(std::unique_ptr<Issuer> issuer);
  Login(const Login&) = delete;
  Login& operator=(const Login&) = delete;
  ~Login();

  // A client gets the present grant and each later one, until it leaves.
  void join(rd_kafka_t* client);
  void leave(rd_kafka_t* client) noexcept;

  // Holds a broker thread until there is a grant to connect with, or until `is_closing` is set before
  // `leave`.
  void admit_thread(const std::atomic<bool>& is_closing) const noexcept;

  // A broker has refused the grant, which may have been revoked.
  void renew_early() noexcept;

  // Why there is no valid grant, if there is none.
  std::optional<Trouble> trouble() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace kafka_stream::kafka
