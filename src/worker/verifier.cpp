#include "worker/verifier.h"

#include <algorithm>
#include <utility>

namespace kafka_stream::worker {
namespace {

constexpr std::chrono::seconds period{10};
// Waiting for a look pauses fetching too, which must not call for the next.
constexpr int pause_in_looks = 4;

// Twice the time in which an idle fetch is answered.
Clock::duration suspicious_pause(const kafka::Properties& tuning) {
  constexpr int default_wait_ms = 500;
  const auto set = tuning.find("fetch.wait.max.ms");
  const int wait_ms = set == tuning.end() ? 0 : parse_integer<int>(set->second).value_or(0);
  return 2 * std::chrono::milliseconds(std::max(wait_ms, default_wait_ms));
}

}  // namespace

Verifier::Verifier(const catalog::Source& source, const kafka::Properties& tuning, Witnesses& witnesses,
                   const kafka::Checkpoints& checkpoints)
    : source_(source),
      suspicious_pause_(suspicious_pause(tuning)),
      witnesses_(witnesses),
      due_(Clock::now() + period / 2) {
  std::erase_if(witnesses_, [&](const auto& entry) { return !checkpoints.contains(entry.second.partition); });
  // The consumer checks these itself as it starts.
  if (witnesses_.empty()) verified_to_ = checkpoints;
}

bool Verifier::allows_loading(Clock::duration longest_fetch_pause) {
  has_unchecked_pause_ |= longest_fetch_pause > std::max(suspicious_pause_, pause_in_looks * last_wait_);
  return !has_unchecked_pause_ && !is_checking_pause_;
}

void Verifier::ask(const kafka::Checkpoints& checkpoints) {
  asked_at_ = Clock::now();
  due_ = asked_at_ + period;
  next_witnesses_ = kafka::witnesses_of(checkpoints);
  verified_to_ = checkpoints;
  is_checking_pause_ = std::exchange(has_unchecked_pause_, false);
  // If even the last message loaded has changed, none of the new topic's has been loaded or passed over.
  Witnesses latest = is_checking_pause_ ? next_witnesses_ : Witnesses();
  Witnesses earlier = witnesses_;
  std::erase_if(earlier, [&](const auto& entry) {
    return latest.contains(entry.first) && latest.at(entry.first) == entry.second;
  });
  const auto second_client = kept_client_ ? kept_client_ : source_.connect(kafka::witness_tuning());
  // Cyrus SASL leaks at each login with Kerberos, and librdkafka at each with a token.
  if (second_client->login()) kept_client_ = second_client;
  request_.emplace(second_client, [latest, earlier](kafka::Client& client) {
    const kafka::Testimony testimony = call_witnesses(client, latest);
    return testimony.losses.empty() && !testimony.leaderless ? call_witnesses(client, earlier) : testimony;
  });
}

std::vector<kafka::DataLoss> Verifier::step(const kafka::Checkpoints& checkpoints) {
  if (kept_client_) kept_client_->serve_events();
  witnesses_.merge(kafka::witnesses_of(checkpoints));
  if (!request_ && (has_unchecked_pause_ || (Clock::now() >= due_ && checkpoints != verified_to_)))
    ask(checkpoints);
  if (!request_) return {};
  std::optional<kafka::Testimony> testimony = request_->poll();
  if (!testimony) return {};
  request_.reset();
  if (std::exchange(is_checking_pause_, false)) {
    last_wait_ = Clock::now() - asked_at_;
    // The next connection checks each partition by itself.
    if (testimony->losses.empty() && testimony->leaderless)
      throw Error(sqlstate::connection_failure, concat(testimony->leaderless->describe(), " has no leader"));
  }
  if (testimony->leaderless) {
    verified_to_.clear();
  } else if (testimony->losses.empty()) {
    witnesses_ = next_witnesses_;
  }
  for (kafka::DataLoss& loss : testimony->losses) {
    const kafka::Checkpoint& current = checkpoints.at(loss.partition);
    if (current != loss.checkpoint) loss.kind = kafka::DataLoss::Kind::ReadAcross;
    loss.checkpoint.next_offset = current.next_offset;
  }
  return std::move(testimony->losses);
}

}  // namespace kafka_stream::worker
