#include "fdw/message_scan.h"

#include <malloc.h>

#include <tuple>

#include "kafka/position.h"
#include "kafka/survey.h"
#include "pg/broker_wait.h"
#include "pg/guard.h"

namespace kafka_stream::fdw {
namespace {

constexpr size_t prefetch_bytes = size_t{32} << 20;
// Chunks start small and grow, so that a LIMIT pays for little more than it takes.
constexpr size_t first_chunk_messages = 64;
constexpr kafka::GatherLimits largest_chunk{16'384, size_t{8} << 20};
// Reading through this many offsets costs about as much as starting again after them.
constexpr uint64_t gap_worth_a_seek = 10'000;

}  // namespace

MessageScan::MessageScan(const TopicTable& table, const catalog::Profile& profile, const EState* statement)
    : connection_(catalog::connection_properties(profile)) {
  survey_ = survey_for(table, statement);
}

// The allocator would keep what the client's threads had fetched for as long as the session lasts.
MessageScan::~MessageScan() {
  reader_.reset();
  if (messages_read_ > 0) malloc_trim(0);
}

kafka::RangeReader& MessageScan::reader() {
  if (reader_) return *reader_;
  return reader_.emplace(
      [this](kafka::Properties tuning) {
        return pg::open_client(kafka::overlay(std::move(tuning), connection_));
      },
      prefetch_bytes);
}

std::shared_ptr<const kafka::Survey> MessageScan::survey_for(const TopicTable& table,
                                                             const EState* statement) {
  static std::map<std::tuple<const EState*, Oid, std::string>, std::weak_ptr<const kafka::Survey>> in_use;
  std::erase_if(in_use, [](const auto& entry) { return entry.second.expired(); });
  const std::tuple key{statement, table.server, table.topic};
  if (const auto found = in_use.find(key); found != in_use.end()) return found->second.lock();
  auto survey = std::make_shared<const kafka::Survey>(
      pg::ask(reader().client(), [topic = table.topic](kafka::Client& client) {
        return kafka::survey_bounds(client, kafka::list_partitions(client, {topic}));
      }));
  in_use[key] = survey;
  return survey;
}

void MessageScan::start(Selection selection) {
  selection_ = std::move(selection);
  ranges_.clear();
  runs_left_.clear();
  is_in_run_ = false;
  chunk_messages_ = first_chunk_messages;
  if (selection_.times && selection_.times->runs().empty()) return;
  for (const auto& entry : *survey_) {
    if (!selection_.partitions.contains(entry.first.number)) continue;
    const kafka::Bounds bounds = kafka::bounds_of(*survey_, entry.first);
    if (bounds.oldest < bounds.newest) ranges_[entry.first] = {bounds.oldest, bounds.newest};
  }
  // Times need not rise with offsets, so the last wanted time says nothing about where to stop.
  if (selection_.times) skip_to_time(selection_.times->runs().front().first);
  runs_left_ = NumberSet(selection_.offsets.runs(), gap_worth_a_seek).runs();
  std::reverse(runs_left_.begin(), runs_left_.end());
}

void MessageScan::skip_to_time(int64_t time_ms) {
  // Negative times mean other things to Kafka.
  if (time_ms <= 0) return;
  std::map<kafka::Partition, int64_t> times;
  for (const auto& entry : ranges_) times[entry.first] = time_ms;
  const kafka::Offsets firsts = pg::ask(
      reader().client(), [times](kafka::Client& client) { return kafka::offsets_for_times(client, times); });
  for (auto& [partition, range] : ranges_) range.from = std::max(range.from, firsts.at(partition));
}

bool MessageScan::start_next_run() {
  while (!runs_left_.empty()) {
    pg::check_for_interrupts();
    const NumberSet::Run run = runs_left_.back();
    runs_left_.pop_back();
    kafka::Ranges wanted;
    for (const auto& [partition, range] : ranges_) {
      const int64_t first = std::max(range.from, run.first);
      const int64_t last = std::min(range.to - 1, run.last);
      if (first <= last) wanted[partition] = {first, last + 1};
    }
    if (wanted.empty()) continue;
    reader().start(std::move(wanted));
    return true;
  }
  return false;
}

std::span<const Message> MessageScan::next() {
  chunk_.clear();
  while (chunk_.empty()) {
    pg::check_for_interrupts();
    is_in_run_ = is_in_run_ || start_next_run();
    if (!is_in_run_) break;
    const auto read = reader().poll({chunk_messages_, largest_chunk.bytes});
    if (!read) {
      pg::wait_for_wakeup(std::chrono::milliseconds(100));
      continue;
    }
    is_in_run_ = !read->empty();
    messages_read_ += static_cast<int64_t>(read->size());
    chunk_messages_ = std::min(chunk_messages_ + 3 * read->size(), largest_chunk.messages);
    std::copy_if(read->begin(), read->end(), std::back_inserter(chunk_),
                 [&](const Message& message) { return selection_.wants(message); });
  }
  return chunk_;
}

}  // namespace kafka_stream::fdw
