// kafka_stream_wait.

#include <algorithm>
#include <chrono>

#include "api/timeout.h"
#include "catalog/controls.h"
#include "catalog/lock.h"
#include "catalog/offsets.h"
#include "catalog/source.h"
#include "load/citus_commit.h"
#include "pg/broker_wait.h"
#include "pg/function_call.h"
#include "pg/transaction.h"
#include "worker/live.h"

namespace kafka_stream {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto notice_period = 3s;
constexpr auto survey_retry_delay = 500ms;
constexpr auto time_for_status_to_follow = 2s;

class Wait {
 public:
  explicit Wait(const catalog::Stream& stream)
      : name_(stream.name), source_(stream), offsets_at_call_(catalog::read_offsets(stream.name)) {}

  void run(std::chrono::milliseconds timeout) {
    const Clock::time_point start = started_at_;
    Clock::time_point next_notice = start + notice_period;
    std::optional<Clock::time_point> done_at;
    for (;;) {
      std::optional<int64_t> left;
      bool is_committing = false;
      pg::in_memory_context([&] {
        check_stream();
        find_ends();
        left = messages_left();
        is_committing = left == 0 && citus::is_committing(name_);
      });
      const Clock::time_point now = Clock::now();
      if (left == 0) {
        // The caller is likely to look at status next, which a worker updates just after it commits.
        if (!done_at) done_at = now;
        const bool is_settling =
            live_.state == worker::TaskState::Starting || live_.state == worker::TaskState::Retrying;
        const bool has_settled = !is_settling || now >= *done_at + time_for_status_to_follow;
        if ((has_settled && !is_committing) || now >= start + timeout) break;
      } else {
        check_not_in_the_way();
        if (now >= start + timeout) {
          throw Error(sqlstate::query_canceled,
                      concat("timed out waiting for stream ", in_quotes(name_), ": ", progress(left)));
        }
        if (now >= next_notice) {
          pg::report(NOTICE, concat("waiting for stream ", in_quotes(name_), ": ", progress(left)));
          next_notice = now + notice_period;
        }
      }
      pg::wait_for_wakeup(now - start < 5s ? 5ms : 25ms);
    }
  }

 private:
  void check_stream() {
    const catalog::Control control = catalog::read_control(name_);
    if (control.wanted == catalog::Wanted::Failed && control.failure) {
      throw Error(sqlstate::wrong_state,
                  concat("stream ", in_quotes(name_), " has failed: ", control.failure->error.describe()))
          .with_hint(control.failure->advice);
    }
    if (control.wanted != catalog::Wanted::Running) {
      catalog::own_stream(name_);
      throw Error(sqlstate::wrong_state, concat("stream ", in_quotes(name_), " is ", name_of(control.wanted)))
          .with_hint("Call kafka_stream_start first.");
    }
    const auto streams = worker::live_streams();
    const auto found = streams.find(name_);
    const bool is_current = found != streams.end() && found->second.revision == control.revision;
    live_ = is_current ? found->second : worker::LiveStream{};
    if (!is_current) live_.state = worker::TaskState::Starting;
  }

  void check_not_in_the_way() const {
    const bool holds_stream = catalog::is_locked_for_change(name_);
    if (!holds_stream && std::count(live_.blocked_by.begin(), live_.blocked_by.end(), MyProcPid) == 0) return;
    // A worker's list of blockers can be a moment out of date.
    if (!holds_stream && Clock::now() - started_at_ < 1s) return;
    throw Error(sqlstate::in_transaction,
                concat("stream ", in_quotes(name_), " cannot make progress until this transaction ends"))
        .with_detail(holds_stream
                         ? "This transaction has created or changed the stream, which takes effect at commit."
                         : "This transaction holds a lock that the stream's worker needs.")
        .with_hint("Commit first, then call kafka_stream_wait.");
  }

  // An outage may well end within the time-out, so it is no error here.
  void find_ends() {
    if (ends_ || Clock::now() < survey_at_) return;
    try {
      if (!survey_) survey_.emplace(source_, source_.connect());
      const std::optional<kafka::Survey> survey = survey_->poll();
      if (!survey) return;
      kafka::Offsets ends;
      for (const auto& entry : *survey) ends[entry.first] = kafka::bounds_of(*survey, entry.first).newest;
      ends_ = std::move(ends);
    } catch (const Error& error) {
      if (!error.raised_in.empty()) throw;
      survey_error_ = error.describe();
      survey_.reset();
      survey_at_ = Clock::now() + survey_retry_delay;
    }
  }

  std::optional<int64_t> messages_left() const {
    if (!ends_) return std::nullopt;
    const catalog::StoredOffsets offsets = catalog::read_offsets(name_);
    int64_t left = 0;
    for (const auto& [partition, end] : *ends_) {
      const auto stored = offsets.find(partition);
      const int64_t next = stored == offsets.end() ? 0 : stored->second.checkpoint.next_offset;
      // An offset that was past the end before we asked belongs to a topic that has been replaced.
      const auto at_call = offsets_at_call_.find(partition);
      const bool is_stale =
          next > end && at_call != offsets_at_call_.end() && at_call->second.checkpoint.next_offset == next;
      left += is_stale ? std::max<int64_t>(end, 1) : std::max<int64_t>(end - next, 0);
    }
    return left;
  }

  std::string progress(std::optional<int64_t> left) const {
    std::string text = left ? concat(*left, " messages to go") : survey_error_;
    if (live_.state == worker::TaskState::Waiting) return concat(text, "; ", worker::explain_waiting());
    if (left && live_.state == worker::TaskState::Retrying) text += concat("; ", live_.trouble.text.view());
    return text;
  }

  const std::string name_;
  const catalog::Source source_;
  const catalog::StoredOffsets offsets_at_call_;
  const Clock::time_point started_at_ = Clock::now();
  worker::LiveStream live_;
  std::optional<catalog::Surveyor> survey_;
  Clock::time_point survey_at_;
  std::string survey_error_ = "the brokers have not answered yet";
  std::optional<kafka::Offsets> ends_;
};

Datum wait(FunctionCallInfo fcinfo) {
  const pg::Arguments arguments(fcinfo);
  worker::require_preload();
  const catalog::Stream stream = catalog::own_stream(arguments.required<std::string>(0, "name"));
  Wait(stream).run(timeout_argument(fcinfo, 1));
  return 0;
}

}  // namespace
}  // namespace kafka_stream

KAFKA_STREAM_SQL_FUNCTION(kafka_stream_wait, kafka_stream::wait)
