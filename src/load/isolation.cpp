#include "load/isolation.h"

#include <algorithm>
#include <set>

#include "base/fault.h"
#include "pg/transaction.h"

namespace kafka_stream {
namespace {

// Past 64 subtransactions with ids of their own, every session's snapshots become slower.
constexpr int most_subtransactions = 48;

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
    const size_t count = batch_.message_count();
    size_t span = count;
    while (outcome_.done < count && outcome_.stop == WriteOutcome::Stop::None &&
           subtransactions_ < most_subtransactions) {
      const size_t end = std::min(count, outcome_.done + span);
      const std::optional<size_t> shorter_end = try_span(end);
      span = shorter_end ? *shorter_end - outcome_.done : next_span(span);
    }
    if (outcome_.done == count && outcome_.stop == WriteOutcome::Stop::None && batch_.halt) {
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
  };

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
      return narrow_down(progress.run_start, progress.outcome.done, error);
    }
    outcome_ = std::move(progress.outcome);
    subtransactions_ += progress.subtransactions;
    for (auto& [message, error] : progress.rejections) {
      batch_.verdicts[message] = Verdict::Rejected;
      batch_.rejections.insert_or_assign(message, std::move(error));
    }
    if (!progress.rejections.empty()) failing_end_ = 0;
    return std::nullopt;
  }

  size_t narrow_down(size_t run_start, size_t run_end, const Error& error) {
    if (run_start >= run_end) throw error;
    const Row* suspect = writer_.suspect();
    if (suspect != nullptr && (suspect->message < run_start || suspect->message >= run_end))
      suspect = nullptr;
    if (suspect == nullptr && run_end - run_start > 1) {
      failing_end_ = run_end;
      return run_start + (run_end - run_start) / 2;
    }
    const size_t message = suspect == nullptr ? run_start : suspect->message;
    suspects_.insert(message);
    return message + 1;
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
    rows_.clear();
    for (; outcome.done < end; ++outcome.done) {
      const Verdict verdict = batch_.verdicts[outcome.done];
      if (verdict == Verdict::Rejected && !allow(batch_.rejections.at(outcome.done), outcome)) break;
      if (verdict != Verdict::Loaded) continue;
      outcome.rejections_in_a_row = 0;
      add_rows_of(outcome.done);
    }
    writer_.write(rows_);
  }

  void write_alone(Progress& progress) {
    WriteOutcome& outcome = progress.outcome;
    if (batch_.verdicts[outcome.done] != Verdict::Loaded) return write_run(outcome.done + 1, progress);
    rows_.clear();
    add_rows_of(outcome.done);
    try {
      pg::in_subtransaction([&] { writer_.write(rows_); });
      outcome.rejections_in_a_row = 0;
      ++progress.subtransactions;
    } catch (const Error& error) {
      const Fault fault = fault_in_write(error);
      if (fault == Fault::Environment) throw;
      if (fault == Fault::Unknown) {
        outcome.stop = WriteOutcome::Stop::UnknownError;
        outcome.error = error;
        return;
      }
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

  void add_rows_of(size_t message) {
    for (const Row& row : batch_.rows_of(message, message + 1)) rows_.push_back(&row);
  }

  RowBatch& batch_;
  Writer& writer_;
  const ErrorAllowance& allowance_;
  WriteOutcome outcome_;
  std::set<size_t> suspects_;
  size_t failing_end_ = 0;
  int subtransactions_ = 0;
  std::vector<const Row*> rows_;
};

}  // namespace

WriteOutcome write_batch(RowBatch& batch, Writer& writer, const ErrorAllowance& allowance) {
  return Isolation(batch, writer, allowance).run();
}

}  // namespace kafka_stream
