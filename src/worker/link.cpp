#include "worker/link.h"

#include <algorithm>
#include <utility>

#include "catalog/events.h"
#include "catalog/offsets.h"
#include "kafka/survey.h"
#include "pg/guard.h"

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
constexpr auto verification_period = 10s;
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

Link::Link(const Assignment& assignment, const kafka::Properties& tuning, LossMemory& losses)
    : assignment_(assignment), losses_(losses) {
  std::optional<kafka::Position> start;
  assignment_.transact([&](const catalog::Stream& stream, const catalog::Control& control) {
    source_.emplace(stream);
    options_ = stream.spec().options;
    is_paused_ = control.wanted == catalog::Wanted::Paused;
    if (stream.start_from) start = catalog::parse_position(*stream.start_from);
    client_ = source_->connect(tuning);
  });
  opening_.emplace(client_, [source = *source_, start](kafka::Client& client) {
    Opening opening{source.survey(client), {}};
    if (start) opening.starts = catalog::resolve_start(client, *start, opening.survey);
    return opening;
  });
}

Clock::time_point Link::step() {
  client_->serve_events();
  for (const std::string& line : client_->take_debug_lines()) {
    pg::report(LOG, concat("Kafka stream ", in_quotes(assignment_.stream), ": librdkafka: ", line));
  }
  if (opening_) {
    if (const std::optional<Opening> opening = opening_->poll()) {
      opening_.reset();
      open(*opening);
    }
  } else if (recovery_) {
    if (const std::optional<kafka::Offsets> resume_at = recovery_->poll()) record_gaps(*resume_at);
  }
  if (is_open_) keep_surveying();
  if (is_open_) keep_verifying();
  return is_open_ && !next_survey_ && !verification_ ? full_survey_due_ : Clock::now() + request_poll_period;
}

void Link::open(const Opening& opening) {
  survey_ = my_share(opening.survey);
  const kafka::Checkpoints checkpoints = settle_offsets(opening);
  if (!is_paused_) {
    if (std::vector<DataLoss> losses = find_losses(checkpoints, survey_); !losses.empty()) {
      // One broker's stale view, or a predecessor's last commit, can look like a loss for a moment.
      if (!std::exchange(losses_.is_suspected, true))
        throw Error(sqlstate::wrong_state, losses.front().describe());
      return handle_losses(std::move(losses));
    }
    losses_.is_suspected = false;
    consumer_.emplace(client_, checkpoints, survey_);
    std::erase_if(losses_.witnesses,
                  [&](const auto& entry) { return !checkpoints.contains(entry.second.partition); });
    // The last link may have ended before it could check its witnesses.
    if (losses_.witnesses.empty()) verified_to_ = checkpoints;
    note_progress();
  }
  is_open_ = true;
  opened_at_ = Clock::now();
  verification_due_ = opened_at_ + survey_period_running;
  full_survey_due_ = Clock::now() + (is_paused_ ? survey_period_paused : survey_period_running);
  report_bounds();
}

kafka::Checkpoints Link::settle_offsets(const Opening& opening) {
  kafka::Checkpoints checkpoints;
  assignment_.transact([&](const catalog::Stream& stream, const catalog::Control& /*control*/) {
    if (stream.start_from && catalog::claim_start_from(stream.name))
      catalog::add_offsets(stream.name, opening.starts);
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
      checkpoints[partition] = stored.checkpoint;
      if (!stored.skip_loss) continue;
      catalog::disallow_loss(stream.name, partition);
      losses_.accepted.insert(partition);
      losses_.accepted_until = Clock::now() + time_to_find_accepted_losses;
    }
  });
  return checkpoints;
}

void Link::handle_losses(std::vector<DataLoss> losses) {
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
      catalog::record_event(
          stream.name, "gap", message,
          concat(R"({"topic":")", loss.partition.topic, R"(","partition":)", loss.partition.number,
                 R"(,"from_offset":)", from, R"(,"to_offset":)", to, "}"));
      pg::report(WARNING, concat("Kafka stream ", in_quotes(stream.name), ": ", message));
    }
  });
  for (const DataLoss& loss : recovering_from_) losses_.accepted.erase(loss.partition);
  losses_.witnesses.clear();
  is_spent_ = true;
}

void Link::keep_surveying() {
  if (next_survey_) {
    const std::optional<kafka::Survey> survey = next_survey_->poll();
    if (!survey) return;
    next_survey_.reset();
    accept_survey(*survey);
  }
  if (Clock::now() >= full_survey_due_ || client_->time_disconnected()) {
    full_survey_due_ = Clock::now() + (is_paused_ ? survey_period_paused : survey_period_running);
    next_survey_is_full_ = true;
    next_survey_.emplace(client_,
                         [source = *source_](kafka::Client& client) { return source.survey(client); });
  } else if (wants_newest_) {
    encourage_fetching();
  }
}

void Link::encourage_fetching() {
  wants_newest_ = next_survey_.has_value();
  if (wants_newest_ || !consumer_) return;
  // A leader with nothing to send answers only after its fetch has timed out, so ask just the busy ones.
  kafka::Survey busy = consumer_->unread(survey_);
  next_survey_is_full_ = false;
  next_survey_.emplace(client_, [asked = busy.empty() ? survey_ : std::move(busy)](kafka::Client& client) {
    return survey_newest(client, asked);
  });
}

void Link::note_progress() {
  if (consumer_) losses_.witnesses.merge(kafka::witnesses_of(consumer_->checkpoints()));
}

// If a topic is recreated and refilled between two fetches, librdkafka reads on from the old offsets and says
// nothing. So every so often, a second client looks for a message that was loaded before the last such look.
void Link::keep_verifying() {
  if (!consumer_) return;
  if (!verification_) {
    if (Clock::now() < verification_due_) return;
    verification_due_ = Clock::now() + verification_period;
    next_witnesses_ = kafka::witnesses_of(consumer_->checkpoints());
    if (consumer_->checkpoints() == verified_to_) return;
    verified_to_ = consumer_->checkpoints();
    verification_.emplace(
        source_->connect(kafka::witness_tuning()),
        [witnesses = losses_.witnesses](kafka::Client& client) { return call_witnesses(client, witnesses); });
  }
  std::optional<std::vector<DataLoss>> losses = verification_->poll();
  if (!losses) return;
  verification_.reset();
  if (losses->empty()) {
    losses_.witnesses = next_witnesses_;
    return;
  }
  for (DataLoss& loss : *losses) {
    const kafka::Checkpoint& current = consumer_->checkpoints().at(loss.partition);
    if (current != loss.checkpoint) loss.kind = DataLoss::Kind::ReadAcross;
    loss.checkpoint.next_offset = current.next_offset;
  }
  handle_losses(std::move(*losses));
}

std::optional<kafka::Partition> Link::leaderless_partition() const {
  for (const auto& [partition, bounds] : survey_) {
    if (!bounds) return partition;
  }
  return std::nullopt;
}

void Link::accept_survey(const kafka::Survey& survey) {
  const kafka::Survey mine = my_share(survey);
  if (next_survey_is_full_) {
    const auto same_partition = [](const auto& left, const auto& right) { return left.first == right.first; };
    is_spent_ = !std::equal(mine.begin(), mine.end(), survey_.begin(), survey_.end(), same_partition);
    if (is_spent_) return;
    // An idle task would not otherwise notice a dropped extension or a revoked privilege.
    try {
      assignment_.transact([](const catalog::Stream& stream, const catalog::Control& /*control*/) {
        const catalog::Source still_allowed(stream);
      });
    } catch (const Blocked&) {
      // Whoever is changing the stream will announce it.
    }
  }
  for (const auto& [partition, bounds] : mine) survey_[partition] = bounds;
  report_bounds();
}

void Link::report_bounds() const {
  const TimestampTz now = GetCurrentTimestamp();
  assignment_.report([&](Shared& shared, TaskSlot& task) {
    task.rate.add(0, now);
    if (leaderless_partition()) shared.forget_partitions(task);
    for (const auto& [partition, bounds] : survey_) {
      PartitionSlot* slot =
          bounds ? shared.partition(MyDatabaseId, assignment_.stream, partition, true) : nullptr;
      if (slot == nullptr) continue;
      slot->task = assignment_.slot;
      slot->bounds = *bounds;
      if (consumer_ && consumer_->is_caught_up(partition, *bounds)) slot->caught_up_at = now;
    }
  });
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
