#include "kafka/range_reader.h"

#include <utility>

#include "kafka/position.h"
#include "kafka/survey.h"

namespace kafka_stream::kafka {
namespace {

// Silence alone is no error, as a long run of aborted messages gives nothing either.
constexpr std::chrono::seconds silence_worth_a_check{1};
// A new client costs about as many round trips.
constexpr int64_t fetches_worth_a_new_client = 8;

Properties tuning_of(const Prefetch& prefetch) {
  // Where a range ends in a gap, only a fetch that finds nothing says so.
  return overlay(prefetch.properties(), {{"fetch.wait.max.ms", "5"}});
}

}  // namespace

RangeReader::RangeReader(Connect connect, size_t prefetch_bytes)
    : connect_(std::move(connect)), prefetch_bytes_(prefetch_bytes) {
  prefetch_.set_budget(prefetch_bytes);
  client_ = connect_(tuning_of(prefetch_));
}

void RangeReader::start(Ranges ranges) {
  unread_ = std::move(ranges);
  std::erase_if(unread_, [](const auto& entry) { return entry.second.width() <= 0; });
  reader_.reset();
}

void RangeReader::assign() {
  reader_.reset();
  nudge_.reset();
  check_.reset();
  chunk_.failure.reset();
  if (std::exchange(wants_new_client_, false)) client_ = connect_(tuning_of(prefetch_));
  Checkpoints starts;
  Offsets ends;
  for (const auto& [partition, range] : unread_) {
    starts[partition].next_offset = range.from;
    ends[partition] = range.to;
  }
  reader_.emplace(client_, starts, unread_partitions(), ends);
  check_due_ = Clock::now() + silence_worth_a_check;
}

std::optional<std::span<const Message>> RangeReader::poll(const GatherLimits& limits) {
  chunk_.clear();
  if (unread_.empty()) return std::span<const Message>();
  if (!reader_ || wants_new_client_) assign();
  client_->serve_events();
  reader_->read(chunk_, limits);
  if (note_progress()) {
    check_due_ = Clock::now() + silence_worth_a_check;
    wants_nudge_ = full_queue_stalls();
  }
  if (unread_.empty()) return chunk_.messages;
  if (!chunk_.failure) tune_fetches(!chunk_.is_full(limits));
  watch_brokers();
  if (!chunk_.messages.empty()) return chunk_.messages;
  // Not sooner, as a chunk's messages point at their reader's names of topics.
  if (wants_new_client_) assign();
  return std::nullopt;
}

bool RangeReader::note_progress() {
  bool has_moved = false;
  for (size_t i = 0; i < chunk_.read_to.size(); ++i) {
    const auto found = unread_.find(reader_->partitions()[i]);
    if (found == unread_.end() || found->second.from == chunk_.read_to[i]) continue;
    has_moved = true;
    found->second.from = chunk_.read_to[i];
    if (found->second.width() == 0) unread_.erase(found);
  }
  return has_moved;
}

// Chunks can be of any size, so a batch in Prefetch's sense is all that came before the queue ran dry.
void RangeReader::tune_fetches(bool ran_dry) {
  taken_since_dry_ += chunk_.messages.size();
  if (taken_since_dry_ == 0) return;
  if (!chunk_.messages.empty()) bytes_per_message_ = chunk_.bytes / chunk_.messages.size() - sizeof(Message);
  const size_t queued = reader_->prefetched_messages();
  if (!ran_dry && queued * (bytes_per_message_ + queued_message_overhead) <= prefetch_bytes_) return;

  // A partition's own last fetch cannot be saved.
  const size_t taken = std::exchange(taken_since_dry_, 0);
  int64_t fetches_left = 0;
  for (const auto& [partition, range] : unread_)
    fetches_left += range.width() / static_cast<int64_t>(taken + 1);
  wants_new_client_ = prefetch_.observe(
      {queued, taken, bytes_per_message_, ran_dry && fetches_left > fetches_worth_a_new_client});
}

void RangeReader::watch_brokers() {
  if (nudge_ && nudge_->poll()) nudge_.reset();
  if (!nudge_ && std::exchange(wants_nudge_, false)) {
    nudge_.emplace(client_,
                   [asked = unread_partitions()](Client& client) { return survey_newest(client, asked); });
  }

  if (const std::optional<Survey> survey = check_ ? check_->poll() : std::nullopt) {
    check_.reset();
    check_bounds(*survey);
    if (chunk_.failure) throw Error(*chunk_.failure);
    check_due_ = Clock::now() + silence_worth_a_check;
  }
  // After a failure too, since the bounds may explain it better than librdkafka does.
  if (!check_ && (chunk_.failure || Clock::now() >= check_due_)) {
    check_.emplace(client_,
                   [asked = unread_partitions()](Client& client) { return survey_bounds(client, asked); });
  }
}

void RangeReader::check_bounds(const Survey& survey) const {
  for (const auto& [partition, range] : unread_) {
    const Bounds bounds = bounds_of(survey, partition);
    if (range.from >= bounds.oldest && range.to <= bounds.newest) continue;
    throw Error(sqlstate::wrong_state,
                concat(partition.describe(), " no longer holds offsets ", range.from, " to ", range.to - 1))
        .with_detail(
            range.from < bounds.oldest
                ? concat("Messages before offset ", bounds.oldest, " were removed before they were read.")
                : concat("It now ends at offset ", bounds.newest, ", so it was truncated or recreated."));
  }
}

Survey RangeReader::unread_partitions() const {
  Survey partitions;
  for (const auto& [partition, range] : unread_) partitions[partition] = Bounds{range.from, range.to};
  return partitions;
}

}  // namespace kafka_stream::kafka
