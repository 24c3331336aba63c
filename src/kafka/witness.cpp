#include "kafka/witness.h"

#include <thread>

#include "kafka/reader.h"
#include "kafka/request.h"
#include "kafka/survey.h"

namespace kafka_stream::kafka {
namespace {

using namespace std::chrono_literals;

void call_witness(Client& client, const Witness& witness, Testimony& testimony) {
  const Survey survey = survey_bounds(client, list_partitions(client, {witness.partition.topic}));
  const int64_t offset = witness.checkpoint.last_message.value_or(Fingerprint{}).offset;
  const auto found = survey.find(witness.partition);
  if (found != survey.end() && !found->second) {
    testimony.leaderless = witness.partition;
    return;
  }
  const Bounds bounds = found == survey.end() ? Bounds{} : found->second.value_or(Bounds{});
  // One broker's view may be stale, so the verdict is left to the next connection.
  if (offset >= bounds.newest) {
    throw Error(sqlstate::wrong_state,
                concat(witness.partition.describe(), " no longer reaches offset ", offset));
  }
  // Retention has taken it.
  if (offset < bounds.oldest) return;

  Reader reader(client.shared_from_this(), {{witness.partition, {offset, witness.checkpoint.last_message}}},
                survey);
  Gathered gathered;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(request_timeout_ms);
  while (std::chrono::steady_clock::now() < deadline) {
    reader.read(gathered, {1, SIZE_MAX});
    if (gathered.rewritten) {
      testimony.losses.push_back({DataLoss::Kind::Rewritten, witness.partition, witness.checkpoint, bounds});
      return;
    }
    if (gathered.failure) throw Error(*gathered.failure);
    if (gathered.read_to.front() > offset) return;
    std::this_thread::sleep_for(5ms);
  }
  throw client.failure(RD_KAFKA_RESP_ERR__TIMED_OUT);
}

}  // namespace

std::map<std::string, Witness> witnesses_of(const Checkpoints& checkpoints) {
  std::map<std::string, Witness> witnesses;
  for (const auto& [partition, checkpoint] : checkpoints) {
    if (!checkpoint.last_message) continue;
    // The newest is the last that retention will take.
    const auto [found, is_first] = witnesses.try_emplace(partition.topic, Witness{partition, checkpoint});
    const Fingerprint best = found->second.checkpoint.last_message.value_or(Fingerprint{});
    if (checkpoint.last_message->timestamp_ms > best.timestamp_ms) found->second = {partition, checkpoint};
  }
  return witnesses;
}

Testimony call_witnesses(Client& client, const std::map<std::string, Witness>& witnesses) {
  Testimony testimony;
  for (const auto& [topic, witness] : witnesses) call_witness(client, witness, testimony);
  return testimony;
}

Properties witness_tuning() {
  // librdkafka's own markers count as messages, and with a full queue the first fetch would wait a second.
  return {{"fetch.max.bytes", "1000"}, {"queued.min.messages", "4"}, {"fetch.wait.max.ms", "10"}};
}

}  // namespace kafka_stream::kafka
