#include "kafka/background.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>

#include "base/error.h"
#include "base/text.h"

namespace kafka_stream::kafka {
namespace {

std::atomic<int> running_jobs{0};

Error lack_of(std::string_view resource, const std::error_code& cause) {
  return {sqlstate::insufficient_resources, concat("could not create ", resource, ": ", cause.message())};
}

const std::array<int, 2>& wakeup_pipe() {
  static const std::array<int, 2> ends = [] {
    std::array<int, 2> created{};
    if (pipe2(created.data(), O_NONBLOCK | O_CLOEXEC) != 0) {
      throw lack_of("a pipe", {errno, std::generic_category()});
    }
    return created;
  }();
  return ends;
}

// A new thread inherits its creator's signal mask.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

}  // namespace

void run_in_background(std::function<void()> work, AtExit at_exit) {
  const int wakeup = wakeup_write_fd();
  const SignalsBlocked blocked;
  const int awaited = at_exit == AtExit::Await ? 1 : 0;
  running_jobs += awaited;
  try {
    std::thread([work = std::move(work), wakeup, awaited] {
      work();
      running_jobs -= awaited;
      // This fails only if the pipe is full, and then it is readable already.
      [[maybe_unused]] const ssize_t written = write(wakeup, "w", 1);
    }).detach();
  } catch (const std::system_error& error) {
    running_jobs -= awaited;
    throw lack_of("a thread", error.code());
  }
}

bool is_worth_a_thread(std::span<const Message> messages) {
  constexpr size_t enough_messages = 2000;
  constexpr size_t enough_bytes = size_t{1} << 20;
  if (messages.size() >= enough_messages) return true;
  size_t bytes = 0;
  for (const Message& message : messages) bytes += message.value.value_or("").size();
  return messages.size() > 1 && bytes >= enough_bytes;
}

bool has_background_work() {
  return running_jobs > 0;
}

int wakeup_read_fd() {
  return wakeup_pipe()[0];
}

int wakeup_write_fd() {
  return wakeup_pipe()[1];
}

void clear_wakeups() {
  std::array<char, 512> bytes{};
  while (read(wakeup_read_fd(), bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size())) {
  }
}

}  // namespace kafka_stream::kafka
