#include "worker/verifier.h"

namespace kafka_stream::worker {
namespace {

constexpr std::chrono::seconds period{10};

}  // namespace

Verifier::Verifier(const catalog::Source& source, Witnesses& witnesses, const kafka::Checkpoints& checkpoints)
    : source_(source), witnesses_(witnesses), due_(Clock::now() + period / 2) {
  std::erase_if(witnesses_, [&](const auto& entry) { return !checkpoints.contains(entry.second.partition); });
  // The consumer checks these itself as it starts.
  if (witnesses_.empty()) verified_to_ = checkpoints;
}

std::vector<kafka::DataLoss> Verifier::step(const kafka::Checkpoints& checkpoints) {
  witnesses_.merge(kafka::witnesses_of(checkpoints));
  if (!request_) {
    if (Clock::now() < due_ || checkpoints == verified_to_) return {};
    due_ = Clock::now() + period;
    next_witnesses_ = kafka::witnesses_of(checkpoints);
    verified_to_ = checkpoints;
    request_.emplace(
        source_.connect(kafka::witness_tuning()),
        [witnesses = witnesses_](kafka::Client& client) { return call_witnesses(client, witnesses); });
  }
  std::optional<std::vector<kafka::DataLoss>> losses = request_->poll();
  if (!losses) return {};
  request_.reset();
  if (losses->empty()) witnesses_ = next_witnesses_;
  for (kafka::DataLoss& loss : *losses) {
    const kafka::Checkpoint& current = checkpoints.at(loss.partition);
    if (current != loss.checkpoint) loss.kind = kafka::DataLoss::Kind::ReadAcross;
    loss.checkpoint.next_offset = current.next_offset;
  }
  return std::move(*losses);
}

}  // namespace kafka_stream::worker
