#include "kafka/data_loss.h"

#include "kafka/survey.h"

namespace kafka_stream::kafka {

std::string DataLoss::describe() const {
  if (kind == Kind::Expired) {
    return concat("messages were lost in ", partition.describe(), ": offsets ", checkpoint.next_offset, "-",
                  bounds.oldest - 1, " were deleted from Kafka before they were read");
  }
  const std::string evidence =
      kind == Kind::Removed ? "no longer exists"
      : kind == Kind::Shortened
          ? concat("ends at offset ", bounds.newest, ", before the stored offset ", checkpoint.next_offset)
          : concat("no longer has the message that was read at offset ",
                   checkpoint.last_message.value_or(Fingerprint{}).offset);
  return concat("topic ", in_quotes(partition.topic), " was replaced (recreated or truncated): partition ",
                partition.number, " ", evidence,
                kind == Kind::ReadAcross ? ", and its new messages up to that offset were passed over" : "");
}

std::vector<DataLoss> find_losses(const Checkpoints& checkpoints, const Survey& survey) {
  std::vector<DataLoss> losses;
  for (const auto& [partition, checkpoint] : checkpoints) {
    const auto found = survey.find(partition);
    if (found == survey.end()) {
      losses.push_back({DataLoss::Kind::Removed, partition, checkpoint, {}});
    } else if (const std::optional<Bounds>& bounds = found->second) {
      if (checkpoint.next_offset < bounds->oldest) {
        losses.push_back({DataLoss::Kind::Expired, partition, checkpoint, *bounds});
      } else if (checkpoint.next_offset > bounds->newest) {
        losses.push_back({DataLoss::Kind::Shortened, partition, checkpoint, *bounds});
      }
    }
  }
  return losses;
}

Offsets offsets_after_losses(Client& client, const std::vector<DataLoss>& losses) {
  std::map<Partition, int64_t> times;
  Offsets offsets;
  for (const DataLoss& loss : losses) {
    if (loss.kind == DataLoss::Kind::Removed) continue;
    const auto last_time = loss.checkpoint.last_message.value_or(Fingerprint{}).timestamp_ms;
    // A partition that starts at 0 may be new, and then all of it is. One that starts later was cut short.
    const bool was_cut = loss.kind != DataLoss::Kind::Expired && loss.bounds.oldest > 0;
    if (loss.kind == DataLoss::Kind::ReadAcross) {
      offsets[loss.partition] = loss.checkpoint.next_offset;
    } else if (was_cut && last_time && *last_time < INT64_MAX) {
      times[loss.partition] = *last_time + 1;
    } else {
      offsets[loss.partition] = loss.bounds.oldest;
    }
  }
  offsets.merge(offsets_for_times(client, times));
  return offsets;
}

}  // namespace kafka_stream::kafka
