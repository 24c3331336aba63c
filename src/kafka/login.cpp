#include "kafka/login.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <set>

#include "kafka/background.h"
#include "kafka/kerberos.h"
#include "kafka/oauth.h"

namespace kafka_stream::kafka {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;
using Wall = std::chrono::system_clock;

constexpr Steady::duration shortest_pause = 1s;
constexpr Steady::duration longest_retry_pause = 10s;

}  // namespace

// The thread shares this, so that nobody waits for a fetch to end.
struct Login::State {
  bool has_valid_grant() const { return grant && grant->expires_at > Wall::now(); }

  void keep_fresh() noexcept {
    std::unique_lock lock(mutex);
    while (!is_abandoned) {
      if (Steady::now() < due_at) {
        changed.wait_until(lock, Steady::time_point(due_at));
        continue;
      }
      try {
        renew(lock);
      } catch (...) {
        if (!lock.owns_lock()) lock.lock();
        note_failure();
      }
      changed.notify_all();
    }
  }

  void renew(std::unique_lock<std::mutex>& lock) {
    lock.unlock();
    Grant fresh = issuer->fetch();
    lock.lock();
    for (rd_kafka_t* client : clients) issuer->hand_over(fresh, client);
    fetched_at = Steady::now();
    due_at =
        fetched_at + std::max<Steady::duration>((fresh.expires_at - Wall::now()) / 4 * 3, shortest_pause);
    grant = std::move(fresh);
    failure = nullptr;
    retry_pause = shortest_pause;
  }

  void note_failure() noexcept {
    if (!failure) failed_at = Steady::now();
    failure = std::current_exception();
    fetched_at = Steady::now();
    due_at = fetched_at + retry_pause;
    retry_pause = std::min(retry_pause * 2, longest_retry_pause);
  }

  std::unique_ptr<Issuer> issuer;
  std::mutex mutex;
  std::condition_variable changed;
  std::set<rd_kafka_t*> clients;
  std::optional<Grant> grant;
  std::exception_ptr failure;
  Steady::time_point failed_at;
  Steady::time_point fetched_at;
  Steady::time_point due_at;
  Steady::duration retry_pause = shortest_pause;
  bool is_abandoned = false;
};

std::shared_ptr<Login> Login::share(const Security& security) {
  const bool is_kerberos = security.mechanism == Mechanism::Gssapi;
  if (!is_kerberos && security.mechanism != Mechanism::OAuthBearer) return nullptr;
  static std::map<Properties, std::weak_ptr<Login>> logins;
  std::erase_if(logins, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Login> login = logins[security.options].lock();
  if (login) {
    login->state_->issuer->prepare_process();
  } else {
    login = std::make_shared<Login>(is_kerberos ? kerberos_issuer(security) : token_issuer(security));
    logins[security.options] = login;
  }
  return login;
}

Login::Login(std::unique_ptr<Issuer> issuer) : state_(std::make_shared<State>()) {
  issuer->prepare_process();
  state_->issuer = std::move(issuer);
  run_in_background([state = state_] { state->keep_fresh(); });
}

Login::~Login() {
  const std::lock_guard lock(state_->mutex);
  state_->is_abandoned = true;
  state_->changed.notify_all();
}

void Login::join(rd_kafka_t* client) {
  const std::lock_guard lock(state_->mutex);
  if (state_->grant && state_->has_valid_grant()) state_->issuer->hand_over(*state_->grant, client);
  state_->clients.insert(client);
}

void Login::leave(rd_kafka_t* client) noexcept {
  const std::lock_guard lock(state_->mutex);
  state_->clients.erase(client);
  state_->changed.notify_all();
}

void Login::admit_thread(const std::atomic<bool>& is_closing) const noexcept {
  state_->issuer->prepare_thread();
  std::unique_lock lock(state_->mutex);
  state_->changed.wait(lock, [&] { return state_->grant || is_closing; });
}

void Login::renew_early() noexcept {
  const std::lock_guard lock(state_->mutex);
  state_->due_at = std::min(state_->due_at, state_->fetched_at + longest_retry_pause);
  state_->changed.notify_all();
}

std::optional<Login::Trouble> Login::trouble() const {
  const std::lock_guard lock(state_->mutex);
  if (state_->has_valid_grant()) return std::nullopt;
  if (!state_->failure) return Trouble{state_->issuer->failure("no answer in time"), std::nullopt};
  try {
    std::rethrow_exception(state_->failure);
  } catch (...) {
    return Trouble{current_error(), state_->failed_at};
  }
}

}  // namespace kafka_stream::kafka
