#include "worker/link.h"

#include <algorithm>
#include <utility>

#include "catalog/events.h"
#include "catalog/offsets.h"
#include "kafka/survey.h"
#include "pg/guard.h"
#include "worker/client_stats.h"

extern "C" {
#include "utils/timestamp.h"
}

namespace kafka_stream::worker {
namespace {

using namespace std::chrono_literals;
using kafka::DataLoss;

// A running stream learns of new messages by reading them. Its surveys are for new partitions and outages.
constexpr auto survey_period_running = 5s;
constexpr auto survey_period_paused = 2s;
constexpr auto survey_period_of_pattern = 10s;
constexpr auto least_time_between_surveys = 600ms;
constexpr auto longest_survey_period = 15s;
constexpr auto request_poll_period = 250ms;
constexpr auto time_to_find_accepted_losses = 1min;

// A partition's place among those that the stream reads. New partitions change no old one's.
int64_t rank_of(int32_t partition, const Options& options) {
  if (options.partitions.empty()) return partition;
  int64_t rank = 0;
  for (const PartitionRange range : options.partitions) {
    if (range.first < partition) rank += int64_t{std::min(range.last, partition - 1)} - range.first + 1;
  }
  return rank;
}

Failed failure_from(const DataLoss& loss) {
  return Failed({catalog::Failure::Kind::DataLoss, Error(sqlstate::wrong_state, loss.describe()),
                 "Choose where to go on with kafka_offset_reset, or accept the gap with kafka_stream_skip.",
                 loss.partition, loss.checkpoint.next_offset});
}

}  // namespace

Link::Link(const Assignment& assignment, kafka::Properties tuning, LossMemory& losses)
    : assignment_(assignment), losses_(losses) {
  assignment_.transact([&](const catalog::Stream& stream, const catalog::Control& control) {
    source_ = std::make_unique<catalog::Source>(stream);
    options_ = stream.spec().options;
    is_paused_ = control.wanted == catalog::Wanted::Paused;
    if (stream.start_from) start_from_ = catalog::parse_position(*stream.start_from);
  });
  tuning["statistics.interval.ms"] = "10000";
  if (options_.consumer_group) tuning["group.id"] = *options_.consumer_group;
  client_ = source_->connect(tuning);
  full_survey_.emplace(*source_, client_);
}

Link::~Link() {
  if (mirror_) mirror_->finish(checkpoints());
}

Clock::time_point Link::step(size_t tasks_in_worker) {
  tasks_in_worker_ = tasks_in_worker;
  relay_client_news();
  if (recovery_) {
    if (const std::optional<kafka::Offsets> resume_at = recovery_->poll()) record_gaps(*resume_at);
  } else if (!is_open_) {
    step_opening();
  }
  if (is_open_) keep_surveying();
  if (is_open_ && mirror_) mirror_->step(checkpoints());
  if (is_open_ && verifier_) {
    if (std::vector<DataLoss> losses = verifier_->step(checkpoints()); !losses.empty()) handle_losses(losses);
  }
  const bool is_waiting = !is_open_ || full_survey_ || newest_survey_ || is_verifying();
  return is_waiting ? Clock::now() + request_poll_period : full_survey_due_;
}

void Link::relay_client_news() {
  client_->serve_events();
  for (const std::string& line : client_->take_debug_lines()) {
    pg::report(LOG, concat("Kafka stream ", in_quotes(assignment_.stream), ": librdkafka: ", line));
  }
  if (const std::string statistics = client_->take_statistics(); !statistics.empty()) {
    const std::string summary = summarise_client_stats(statistics, longest_client_stats);
    assignment_.report([&](Shared& /*shared*/, TaskSlot& task) { task.client_stats.assign(summary); });
  }
}

void Link::step_opening() {
  if (full_survey_) {
    const std::optional<kafka::Survey> survey = full_survey_->poll();
    if (!survey) return;
    full_survey_.reset();
    survey_ = my_share(*survey);
    if (!start_from_) return open({});
    starts_ = catalog::request_position(*source_, client_, *start_from_, *survey, true);
  }
  if (const std::optional<kafka::Offsets> starts = starts_ ? starts_->poll() : std::nullopt) {
    starts_.reset();
    open(*starts);
  }
}

void Link::open(const kafka::Offsets& starts) {
  const kafka::Checkpoints stored = settle_offsets(starts);
  if (is_paused_) {
    paused_at_ = stored;
  } else {
    if (std::vector<DataLoss> losses = find_losses(stored, survey_); !losses.empty()) {
      // One broker's stale view, or a predecessor's last commit, can look like a loss for a moment.
      if (!std::exchange(losses_.is_suspected, true))
        throw Error(sqlstate::wrong_state, losses.front().describe());
      return handle_losses(losses);
    }
    losses_.is_suspected = false;
    consumer_.emplace(client_, stored, survey_);
    verifier_.emplace(*source_, options_.kafka, losses_.witnesses, stored);
  }
  if (options_.consumer_group) mirror_.emplace(assignment_, *options_.consumer_group, client_);
  is_open_ = true;
  opened_at_ = Clock::now();
  full_survey_due_ = opened_at_ + survey_period();
  report_progress(0, 0);
}

kafka::Checkpoints Link::settle_offsets(const kafka::Offsets& starts) {
  kafka::Checkpoints mine;
  assignment_.transact([&](const catalog::Stream& stream, const catalog::Control& /*control*/) {
    if (stream.start_from && catalog::claim_start_from(stream.name))
      catalog::add_offsets(stream.name, starts);
    const catalog::StoredOffsets known = catalog::read_offsets(stream.name);
    kafka::Offsets added;
    for (const auto& [partition, bounds] : survey_) {
      const auto found = known.find(partition);
      if (found == known.end()) {
        added[partition] = bounds.value_or(kafka::Bounds{}).oldest;
      } else if (!found->second.selected) {
        catalog::set_selected(stream.name, partition, true);
      }
    }
    catalog::add_offsets(stream.name, added);
    for (const auto& [partition, stored] : catalog::read_offsets(stream.name)) {
      if (!stored.selected || !source_->selects(partition) || !is_mine(partition)) continue;
      // Topics come and go under a pattern. If this one comes back, its offsets will show that it was
      // replaced.
      if (source_->has_pattern() && !has_topic(survey_, partition.topic)) {
        catalog::set_selected(stream.name, partition, false);
        catalog::record_event(stream.name, "gap",
                              concat(partition.describe(), " no longer exists; it was read up to offset ",
                                     stored.checkpoint.next_offset));
        continue;
      }
      mine[partition] = stored.checkpoint;
      if (!stored.skip_loss) continue;
      catalog::disallow_loss(stream.name, partition);
      losses_.accepted.insert(partition);
      losses_.accepted_until = Clock::now() + time_to_find_accepted_losses;
    }
  });
  return mine;
}

void Link::handle_losses(const std::vector<DataLoss>& losses) {
  for (const DataLoss& loss : losses) {
    const bool is_accepted =
        losses_.accepted.contains(loss.partition) && Clock::now() < losses_.accepted_until;
    if (options_.on_data_loss == OnDataLoss::Stop && !is_accepted) throw failure_from(loss);
  }
  is_open_ = false;
  consumer_.reset();
  recovering_from_ = losses;
  recovery_.emplace(client_,
                    [losses](kafka::Client& client) { return offsets_after_losses(client, losses); });
}

void Link::record_gaps(const kafka::Offsets& resume_at) {
  recovery_.reset();
  assignment_.transact([&](const catalog::Stream& stream, const catalog::Control& /*control*/) {
    for (const DataLoss& loss : recovering_from_) {
      const int64_t from = loss.checkpoint.next_offset;
      const bool exists = resume_at.contains(loss.partition);
      const int64_t to = exists ? resume_at.at(loss.partition) : from;
      if (!catalog::advance_offsets(stream.name, {{loss.partition, {from, {to, std::nullopt}}}}, {}))
        continue;
      if (!exists) catalog::retire_offset(stream.name, loss.partition);
      const std::string message =
          concat(loss.describe(), exists ? concat("; going on from offset ", to) : "");
      catalog::record_event(stream.name, "gap", message, catalog::move_as_json(loss.partition, from, to));
      pg::report(WARNING, concat("Kafka stream ", in_quotes(stream.name), ": ", message));
    }
  });
  for (const DataLoss& loss : recovering_from_) losses_.accepted.erase(loss.partition);
  losses_.witnesses.clear();
  is_spent_ = true;
}

void Link::keep_surveying() {
  if (const std::optional<kafka::Survey> survey = newest_survey_ ? newest_survey_->poll() : std::nullopt) {
    newest_survey_.reset();
    for (const auto& [partition, bounds] : *survey) survey_[partition] = bounds;
    report_progress(0, 0);
  }
  if (wants_newest_) encourage_fetching();
  if (const std::optional<kafka::Survey> survey = full_survey_ ? full_survey_->poll() : std::nullopt) {
    full_survey_.reset();
    accept_full_survey(my_share(*survey));
  }
  if (!full_survey_ && (Clock::now() >= full_survey_due_ || client_->time_disconnected())) {
    full_survey_due_ = Clock::now() + survey_period();
    full_survey_.emplace(*source_, client_);
  }
}

void Link::encourage_fetching() {
  wants_newest_ = newest_survey_.has_value();
  if (wants_newest_ || !consumer_) return;
  // A leader with nothing to send answers only after its fetch has timed out, so ask just the busy ones.
  kafka::Survey busy = consumer_->unread(survey_);
  newest_survey_.emplace(client_, [asked = busy.empty() ? survey_ : std::move(busy)](kafka::Client& client) {
    return survey_newest(client, asked);
  });
}

void Link::accept_full_survey(const kafka::Survey& survey) {
  const auto same_partition = [](const auto& left, const auto& right) { return left.first == right.first; };
  is_spent_ = !std::equal(survey.begin(), survey.end(), survey_.begin(), survey_.end(), same_partition);
  if (is_spent_) return;
  survey_ = survey;
  report_progress(0, 0);
  // This is how a task notices a changed profile, a revoked privilege or a dropped extension.
  try {
    assignment_.transact([&](const catalog::Stream& stream, const catalog::Control& /*control*/) {
      is_spent_ = !catalog::Source(stream).connects_like(*source_);
    });
  } catch (const Blocked&) {
    // Whoever is changing the stream will announce it.
  }
}

void Link::report_progress(int64_t rows, int64_t bytes) const {
  const TimestampTz now = GetCurrentTimestamp();
  assignment_.report([&](Shared& shared, TaskSlot& task) {
    const bool is_known = !leaderless_partition();
    if (!is_known) shared.forget_partitions(task);
    int64 lag = 0;
    for (const auto& [partition, bounds] : survey_) {
      const auto stored = checkpoints().find(partition);
      if (!bounds || stored == checkpoints().end()) continue;
      PartitionSlot* slot = shared.partition(MyDatabaseId, assignment_.stream, partition, true);
      if (slot == nullptr) continue;
      slot->task = assignment_.slot;
      slot->bounds = *bounds;
      lag += std::max<int64>(bounds->newest - stored->second.next_offset, 0);
      if (stored->second.next_offset >= bounds->newest) slot->caught_up_at = now;
    }
    task.lag = is_known ? std::optional(lag) : std::nullopt;
    shared.note_load(task, rows, bytes, now);
  });
}

std::optional<kafka::Partition> Link::leaderless_partition() const {
  for (const auto& [partition, bounds] : survey_) {
    if (!bounds) return partition;
  }
  return std::nullopt;
}

Clock::duration Link::survey_period() const {
  const Clock::duration alone = is_paused_               ? survey_period_paused
                                : source_->has_pattern() ? survey_period_of_pattern
                                                         : survey_period_running;
  // Surveys are much of what an idle stream costs, so a crowded worker spreads them out.
  const Clock::duration crowded = least_time_between_surveys * static_cast<int>(tasks_in_worker_);
  return std::clamp<Clock::duration>(crowded, alone, longest_survey_period);
}

bool Link::is_behind() const {
  return consumer_ && !consumer_->unread(survey_).empty();
}

bool Link::is_mine(const kafka::Partition& partition) const {
  // Topics start at different tasks, so that many topics of one partition each are spread too.
  const size_t first_task = std::hash<std::string>()(partition.topic) % assignment_.count;
  return static_cast<int>((first_task + rank_of(partition.number, options_)) % assignment_.count) ==
         assignment_.index;
}

kafka::Survey Link::my_share(kafka::Survey survey) const {
  std::erase_if(survey, [&](const auto& entry) { return !is_mine(entry.first); });
  return survey;
}

}  // namespace kafka_stream::worker
