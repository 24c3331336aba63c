#include "kafka/consumer.h"

#include <utility>

#include "kafka/background.h"

namespace kafka_stream::kafka {

Consumer::Consumer(std::shared_ptr<Client> client, const Checkpoints& checkpoints, const Survey& survey)
    : reader_(std::move(client), checkpoints, survey), released_to_(checkpoints) {
  reader_.read(*current_, {0, 0});
}

bool Consumer::gather(const GatherLimits& limits) {
  if (released_ > 0 || has_read_ahead_) return true;
  reader_.read(*current_, limits);
  return current_->is_full(limits);
}

void Consumer::allowing_read_ahead(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    stop_reading_ahead();
    throw;
  }
  stop_reading_ahead();
}

void Consumer::read_ahead(const GatherLimits& limits) {
  if (reading_ahead_.valid() || !is_worth_a_thread(messages())) return;
  must_stop_reading_ = false;
  auto job = std::make_shared<std::packaged_task<void()>>(
      [this, limits] { reader_.read(*ahead_, limits, &must_stop_reading_); });
  std::future<void> reading = job->get_future();
  run_in_background([job] { (*job)(); });
  reading_ahead_ = std::move(reading);
  has_read_ahead_ = true;
}

void Consumer::stop_reading_ahead() {
  must_stop_reading_ = true;
  if (reading_ahead_.valid()) reading_ahead_.get();
}

Advances Consumer::advances(size_t count) const {
  const std::vector<Partition>& partitions = reader_.partitions();
  std::vector<const Message*> last_done(partitions.size());
  std::vector<bool> has_more(partitions.size());
  for (size_t i = released_; i < released_ + count; ++i)
    last_done[current_->partition_of[i]] = &current_->messages[i];
  for (size_t i = released_ + count; i < current_->messages.size(); ++i)
    has_more[current_->partition_of[i]] = true;

  Advances advances;
  for (size_t i = 0; i < partitions.size(); ++i) {
    const Checkpoint& from = released_to_.at(partitions[i]);
    Checkpoint to = from;
    if (last_done[i] != nullptr) to = {last_done[i]->offset + 1, fingerprint_of(*last_done[i])};
    if (!has_more[i]) to.next_offset = current_->read_to[i];
    if (to.next_offset != from.next_offset) advances[partitions[i]] = {from.next_offset, to};
  }
  return advances;
}

void Consumer::release(size_t count, const Advances& advances) {
  for (const auto& [partition, advance] : advances) released_to_.at(partition) = advance.to;
  released_ += count;
  if (released_ < current_->messages.size()) return;
  current_->clear(has_read_ahead_);
  if (!has_read_ahead_) ahead_->clear();
  released_ = 0;
  if (std::exchange(has_read_ahead_, false)) std::swap(current_, ahead_);
}

size_t Consumer::bytes_per_message() const {
  return current_->messages.empty() ? 0 : current_->bytes / current_->messages.size() - sizeof(Message);
}

Survey Consumer::unread(const Survey& survey) const {
  const std::vector<Partition>& partitions = reader_.partitions();
  Survey behind;
  for (size_t i = 0; i < partitions.size(); ++i) {
    const auto found = survey.find(partitions[i]);
    if (found == survey.end()) continue;
    if (current_->read_to[i] < found->second.value_or(Bounds{}).newest) behind.insert(*found);
  }
  return behind;
}

}  // namespace kafka_stream::kafka
