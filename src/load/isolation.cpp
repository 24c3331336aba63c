#include "load/isolation.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/fault.h"
#include "load/engine.h"
#include "pg/transaction.h"

namespace kafka_stream {
namespace {

// Past 64 subtransactions with ids of their own, every session's snapshots become slower.
constexpr int most_subtransactions = 48;
constexpr int most_cleared_suspects = 8;

// Messages are written in spans, each in one subtransaction. Within a span, runs of messages go in bulk, and
// a suspect goes alone in a subtransaction of its own: only an error there is a verdict. When a run fails,
// its span is rolled back and tried again, shorter or with new suspects.
class Isolation {
 public:
  Isolation(RowBatch& batch, Writer& writer, const ErrorAllowance& allowance)
      : batch_(batch), writer_(writer), allowance_(allowance) {
    outcome_.rejections_in_a_row = allowance.in_a_row;
  }

  WriteOutcome run() {
    const size_t count = count_ = prepare();
    size_t span = count;
    while (outcome_.done < count && outcome_.stop == WriteOutcome::Stop::None &&
           subtransactions_ < most_subtransactions) {
      const size_t end = std::min(count, outcome_.done + span);
      const std::optional<size_t> next_end = try_span(end);
      span = next_end ? *next_end - outcome_.done : next_span(span);
    }
    if (outcome_.done == batch_.message_count() && outcome_.stop == WriteOutcome::Stop::None && batch_.halt) {
      outcome_.stop = WriteOutcome::Stop::UnknownError;
      outcome_.error = batch_.halt;
    }
    return outcome_;
  }

 private:
  // What a span has done so far, which counts only if the span is kept.
  struct Progress {
    WriteOutcome outcome;
    std::map<uint32_t, Error> rejections;
    int subtransactions = 1;
    size_t run_start = 0;
    bool has_tried_alone = false;
  };

  // Rejects what plainly cannot be written, and returns how many of the messages this transaction should
  // take.
  size_t prepare() {
    for (const Row& row : batch_.rows) {
      if (std::optional<Error> fault = writer_.find_fault(row)) reject(row.message, std::move(*fault));
    }
    collect_rows(0, batch_.message_count());
    const size_t affordable = writer_.affordable(rows_);
    return affordable == rows_.size() ? batch_.message_count()
                                      : std::max<size_t>(rows_[affordable]->message, 1);
  }

  void reject(uint32_t message, Error error) {
    batch_.verdicts[message] = Verdict::Rejected;
    batch_.rejections.insert_or_assign(message, std::move(error));
  }

  size_t next_span(size_t span) const {
    // A failure that named no row is somewhere before `failing_end_`, so the search goes on by halves.
    return failing_end_ > outcome_.done ? (failing_end_ - outcome_.done + 1) / 2 : 2 * span;
  }

  // Returns where the next try should end, if this one failed.
  std::optional<size_t> try_span(size_t end) {
    Progress progress{outcome_, {}, 1, outcome_.done};
    try {
      pg::in_subtransaction([&] { write_span(end, progress); });
    } catch (const Error& error) {
      if (fault_in_write(error) == Fault::Environment) throw;
      writer_.expect_errors();
      return narrow_down(progress.run_start, progress.outcome.done, error);
    }
    outcome_ = std::move(progress.outcome);
    subtransactions_ += progress.subtransactions;
    for (auto& [message, error] : progress.rejections) reject(message, std::move(error));
    if (!progress.rejections.empty()) failing_end_ = 0;
    return std::nullopt;
  }

  size_t narrow_down(size_t run_start, size_t run_end, const Error& error) {
    if (run_start >= run_end) throw error;
    const Row* suspect = writer_.suspect();
    if (suspect != nullptr && (suspect->message < run_start || suspect->message >= run_end))
      suspect = nullptr;
    if (suspect != nullptr) suspects_.insert(suspect->message);
    if (screen(error, run_start, run_end)) return count_;
    if (suspect == nullptr && run_end - run_start > 1) {
      failing_end_ = run_end;
      return run_start + (run_end - run_start) / 2;
    }
    const size_t message = suspect == nullptr ? run_start : suspect->message;
    suspects_.insert(message);
    return message + 1;
  }

  // Tried once for each constraint. Returns whether it has found a suspect in the run that failed.
  bool screen(const Error& error, size_t run_start, size_t run_end) {
    if (!error.sqlstate.starts_with("23") || cleared_suspects_ >= most_cleared_suspects ||
        !screened_.insert({error.sqlstate, error.constraint, error.column}).second) {
      return false;
    }
    collect_rows(outcome_.done, count_);
    const std::vector<const Row*> found = writer_.screen(error, rows_);
    for (const Row* row : found) suspects_.insert(row->message);
    return std::any_of(found.begin(), found.end(),
                       [&](const Row* row) { return row->message >= run_start && row->message < run_end; });
  }

  void write_span(size_t end, Progress& progress) {
    WriteOutcome& outcome = progress.outcome;
    while (outcome.done < end && subtransactions_ + progress.subtransactions <= most_subtransactions) {
      const auto next_suspect = suspects_.lower_bound(outcome.done);
      const size_t run_end = next_suspect == suspects_.end() ? end : std::min(end, *next_suspect);
      if (run_end > outcome.done) {
        write_run(run_end, progress);
      } else {
        write_alone(progress);
      }
      if (outcome.stop != WriteOutcome::Stop::None) return;
    }
  }

  void write_run(size_t end, Progress& progress) {
    WriteOutcome& outcome = progress.outcome;
    progress.run_start = outcome.done;
    for (; outcome.done < end; ++outcome.done) {
      const Verdict verdict = batch_.verdicts[outcome.done];
      if (verdict == Verdict::Rejected && !allow(batch_.rejections.at(outcome.done), outcome)) break;
      if (verdict == Verdict::Loaded) outcome.rejections_in_a_row = 0;
    }
    collect_rows(progress.run_start, outcome.done);
    if (!progress.has_tried_alone || rows_.empty() || !has_citus()) return writer_.write_many(rows_);
    // Citus's nodes recover from an error only in the subtransaction that was begun last.
    pg::in_subtransaction([&] { writer_.write_many(rows_); });
    ++progress.subtransactions;
  }

  void write_alone(Progress& progress) {
    WriteOutcome& outcome = progress.outcome;
    if (batch_.verdicts[outcome.done] != Verdict::Loaded) return write_run(outcome.done + 1, progress);
    collect_rows(outcome.done, outcome.done + 1);
    progress.has_tried_alone = true;
    try {
      pg::in_subtransaction([&] { writer_.write_message(rows_); });
      outcome.rejections_in_a_row = 0;
      ++progress.subtransactions;
      // The screen is misled here, by a trigger that mends rows, say.
      if (++cleared_suspects_ == most_cleared_suspects) suspects_.clear();
    } catch (const Error& error) {
      const Fault fault = fault_in_write(error);
      if (fault == Fault::Environment) throw;
      const bool awaits_parent = error.sqlstate == sqlstate::foreign_key_violation &&
                                 outcome.done >= allowance_.first_to_await_parent;
      if (fault == Fault::Unknown || awaits_parent) {
        outcome.stop = awaits_parent ? WriteOutcome::Stop::AwaitsParent : WriteOutcome::Stop::UnknownError;
        outcome.error = error;
        return;
      }
      writer_.check_defaults(error, rows_);
      if (!allow(error, outcome)) return;
      progress.rejections.emplace(outcome.done, error);
    }
    ++outcome.done;
  }

  // Counts the rejection of the next message, or stops before it.
  bool allow(const Error& error, WriteOutcome& outcome) const {
    if (outcome.rejections_in_a_row < allowance_.most_in_a_row) {
      ++outcome.rejections_in_a_row;
      return true;
    }
    outcome.stop = WriteOutcome::Stop::Rejection;
    outcome.error = error;
    return false;
  }

  void collect_rows(size_t first_message, size_t end_message) {
    rows_.clear();
    for (const Row& row : batch_.rows_of(first_message, end_message)) {
      if (batch_.verdicts[row.message] == Verdict::Loaded) rows_.push_back(&row);
    }
  }

  RowBatch& batch_;
  Writer& writer_;
  const ErrorAllowance& allowance_;
  WriteOutcome outcome_;
  size_t count_ = 0;
  std::set<size_t> suspects_;
  std::set<std::array<std::string, 3>> screened_;
  int cleared_suspects_ = 0;
  size_t failing_end_ = 0;
  int subtransactions_ = 0;
  std::vector<const Row*> rows_;
};

}  // namespace

WriteOutcome write_batch(RowBatch& batch, Writer& writer, const ErrorAllowance& allowance) {
  return Isolation(batch, writer, allowance).run();
}

}  // namespace kafka_stream
