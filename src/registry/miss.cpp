#include "registry/miss.h"

#include <algorithm>

namespace kafka_stream::registry {
namespace {

using namespace std::chrono_literals;

// How long a schema may take to reach every node of a registry.
constexpr std::chrono::milliseconds grace = 1min;
constexpr auto denial_interval = 1s;
// A schema can be imported under an id that was denied, after which a retry or a replay must find it.
constexpr auto denial_life_once_used = 1s;
constexpr Miss::Clock::duration first_backoff = 250ms;
constexpr Miss::Clock::duration longest_backoff = 3s;
// A call that has not come back for its answer by then was cancelled.
constexpr auto call_patience = 5s;

}  // namespace

Instant Instant::now() {
  const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
  return {Miss::Clock::now(), std::chrono::duration_cast<std::chrono::milliseconds>(since_epoch).count()};
}

void Miss::record_failure(Error cause, Clock::time_point now) {
  failure_ = std::move(cause);
  denial_.reset();
  backoff_ = std::clamp(backoff_ * 2, first_backoff, longest_backoff);
  ask_again_at_ = now + backoff_;
}

void Miss::record_denial(Instant asked, Clock::time_point now) {
  const bool continues = denial_ && asked.steady - denial_->asked.steady < grace;
  denial_ = {asked, continues ? denial_->since : asked.steady, now + grace};
  backoff_ = {};
  ask_again_at_ = now + denial_interval;
}

Miss::Verdict Miss::judge(std::optional<int64_t> timestamp_ms, Instant now) {
  if (backoff_ > Clock::duration::zero()) return Verdict::Failed;
  if (!denial_ || now.steady >= denial_->expires_at) return Verdict::Unknown;
  const Instant asked = denial_->asked;
  const int64_t written = timestamp_ms.value_or(-1);
  // Where the timestamp is of no use, the time spent asking stands for the message's age.
  const bool is_dated = written >= 0 && written <= now.unix_ms;
  const bool was_old =
      is_dated ? asked.unix_ms - written >= grace.count() : asked.steady - denial_->since >= grace;
  return was_old ? deny(*denial_, now.steady) : Verdict::TooYoung;
}

Miss::Verdict Miss::judge_for_call(Clock::time_point now) {
  if (now > ask_again_at_ + call_patience) return Verdict::Unknown;
  if (!denial_) return backoff_ > Clock::duration::zero() ? Verdict::Failed : Verdict::Unknown;
  return now < denial_->expires_at ? deny(*denial_, now) : Verdict::Unknown;
}

Miss::Verdict Miss::deny(Denial& denial, Clock::time_point now) {
  denial.expires_at = std::min(denial.expires_at, now + denial_life_once_used);
  return Verdict::Denied;
}

}  // namespace kafka_stream::registry
