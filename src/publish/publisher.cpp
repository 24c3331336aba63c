#include "publish/publisher.h"

#include <algorithm>

#include "pg/guard.h"
#include "registry/client.h"

namespace kafka_stream::publish {
namespace {

using namespace std::chrono_literals;

constexpr size_t largest_batch = size_t{32} << 20;
constexpr size_t most_chunks = 200;
constexpr size_t most_schemas = 256;
constexpr size_t vacuum_after_bytes = size_t{16} << 20;
// About a tenth of a large backlog, whose draining would otherwise take time in the square of its size.
constexpr size_t vacuum_after_index_sizes = 8;
// A dead row slows every look at the outbox, however small it is.
constexpr size_t dead_row_bytes = 2000;

// What fails here is one topic's trouble, while what Request::poll throws is the connection's.
template <typename Ask>
auto for_one_topic(Ask ask) {
  return [ask = std::move(ask)](
             kafka::Client& client) -> std::variant<std::invoke_result_t<Ask, kafka::Client&>, Error> {
    try {
      return ask(client);
    } catch (const Error& error) {
      return error;
    }
  };
}

}  // namespace

void Publisher::Backoff::fail(Clock::duration time_taken) {
  const Clock::duration delay = std::min<Clock::duration>(50ms * (1 << std::min(failures++, 10)), 3s);
  until = Clock::now() + std::max(delay, 2 * time_taken);
}

Publisher::Clock::time_point Publisher::step(size_t byte_budget) {
  if (Clock::now() < backoff_.until) return backoff_.until;
  try {
    return advance(std::min(byte_budget, largest_batch));
  } catch (const ProfileGone&) {
    look_at_ = never;
  } catch (const Held& held) {
    if (!std::exchange(has_reported_hold_, true))
      pg::report(WARNING, concat("a Kafka outbox is held until kafka_outbox_resume(): ", held.message));
    look_at_ = never;
  } catch (const Error& error) {
    // A first failure is often only a connection that has been fenced, or a lock.
    if (backoff_.failures > 0 || error.sqlstate == sqlstate::connection_failure) report("", error.describe());
    backoff_.fail({});
    wake();
  }
  disconnect();
  return is_idle() ? never : backoff_.until;
}

Publisher::Clock::time_point Publisher::advance(size_t byte_budget) {
  if (connection_ && !connection_->poll_ready()) return Clock::now() + 100ms;
  poll_registrations();
  if (turn_) step_turn(*turn_, byte_budget);
  if (!turn_ && Clock::now() >= look_at_) look();
  if (!turn_) return look_at_;
  return Clock::now() + (connection_ && connection_->awaits_standby() ? 2ms : 100ms);
}

void Publisher::look() {
  std::vector<std::string> waiting;
  transact(profile_, [&](const std::string& name) {
    waiting = catalog::topics_with_backlog(name);
    std::erase_if(topics_, [&](const auto& entry) {
      if (std::binary_search(waiting.begin(), waiting.end(), entry.first)) return false;
      catalog::clear_outbox_error({name, entry.first});
      return entry.second.chunk_bytes == kafka::no_chunks;
    });
    if (!connection_) return;
    const catalog::Profile stored = catalog::stored_profile(profile_);
    if (stored.brokers != connection_->profile().brokers || stored.options != connection_->profile().options)
      disconnect();
  });
  look_at_ = never;
  if (waiting.empty()) return;
  if (!connection_) {
    connection_.emplace(profile_);
    has_reported_hold_ = false;
    return wake();
  }
  std::rotate(waiting.begin(), std::upper_bound(waiting.begin(), waiting.end(), last_topic_), waiting.end());
  for (const std::string& name : waiting) {
    const Topic& topic = topics_[name];
    if (topic.registration || Clock::now() < topic.backoff.until) {
      look_at_ = std::min(look_at_, topic.registration ? Clock::now() + 1s : topic.backoff.until);
      continue;
    }
    last_topic_ = name;
    turn_.emplace(Turn{name})
        .surveying.emplace(connection_->client(), for_one_topic([name](kafka::Client& client) {
                             return kafka::survey_destination(client, name);
                           }));
    return wake();
  }
}

void Publisher::step_turn(Turn& turn, size_t byte_budget) {
  if (turn.surveying) {
    const auto answer = turn.surveying->poll();
    if (!answer) return;
    turn.surveying.reset();
    if (const auto* error = std::get_if<Error>(&*answer))
      return end_turn(turn, kafka::Refusal{*error, {}, true});
    claim(turn, std::get<kafka::Destination>(*answer), byte_budget);
    if (!turn_) return;
  }
  if (const auto outcome = connection_->poll_batch()) return end_turn(turn, outcome->refusal);
  if (connection_->awaits_standby() && Clock::now() - turn.started_at > 1s &&
      !std::exchange(turn.has_reported_standby, true)) {
    report("", "waiting for a synchronous standby");
  }
}

void Publisher::claim(Turn& turn, const kafka::Destination& destination, size_t byte_budget) {
  Topic& topic = topics_[turn.topic];
  Batch batch{turn.topic, destination, topic.chunk_bytes, {}};
  if (connection_->is_marked()) {
    // Each chunk takes a round trip, and a transaction has only a minute.
    if (topic.chunk_bytes != kafka::no_chunks)
      byte_budget = std::min(byte_budget, topic.chunk_bytes * most_chunks);
    std::vector<catalog::OutboxRow> rows;
    transact(profile_, [&](const std::string& name) {
      const catalog::OutboxQueue queue{name, turn.topic};
      rows = catalog::read_outbox_rows(queue, catalog::first_outbox_rows(queue, byte_budget));
    });
    for (catalog::OutboxRow& row : rows) {
      std::optional<int32_t> schema_id;
      if (row.subject) {
        Schema schema{*row.subject, std::move(row.schema)};
        const auto known = schema_ids_.find(schema);
        if (known == schema_ids_.end()) {
          if (batch.rows.empty()) register_schema(topic, std::move(schema));
          break;
        }
        schema_id = known->second;
      }
      unvacuumed_bytes_ += row.payload.size() + dead_row_bytes;
      batch.rows.emplace_back(std::move(row), schema_id);
    }
    if (batch.rows.empty()) return turn_.reset();
    turn.has_rows = true;
  }
  connection_->claim(std::move(batch));
  if (unvacuumed_bytes_ < std::max(vacuum_after_bytes, vacuum_after_index_sizes * index_bytes_)) return;
  // Kafka has work to get on with meanwhile.
  if (const auto outcome = connection_->poll_batch()) end_turn(turn, outcome->refusal);
  unvacuumed_bytes_ = 0;
  index_bytes_ = vacuum_outbox();
}

void Publisher::end_turn(const Turn& turn, const std::optional<kafka::Refusal>& refusal) {
  Topic& topic = topics_[turn.topic];
  backoff_ = {};
  transact(profile_, [&](const std::string& name) {
    catalog::clear_outbox_error({name, ""});
    if (!refusal && turn.has_rows) catalog::clear_outbox_error({name, turn.topic});
  });
  if (!refusal) {
    topic.backoff = {};
  } else if (refusal->smaller_chunk) {
    topic.chunk_bytes = *refusal->smaller_chunk;
  } else {
    fail_topic(turn.topic, refusal->error, Clock::now() - turn.started_at);
  }
  turn_.reset();
  if (refusal && !refusal->is_client_usable) disconnect();
}

void Publisher::register_schema(Topic& topic, Schema schema) {
  topic.registering = schema;
  topic.registration.emplace(
      connection_->client(),
      for_one_topic([schema = std::move(schema), options = connection_->profile().options](kafka::Client&) {
        const std::optional<registry::Settings> settings = registry::read_settings(options);
        if (!settings) {
          throw Error(sqlstate::wrong_state, "the profile has no schema registry")
              .with_hint("Set its option \"schema_registry_url\".");
        }
        return registry::Client(*settings).register_avro(schema.first, schema.second);
      }));
}

void Publisher::poll_registrations() {
  for (auto& [name, topic] : topics_) {
    const auto answer = topic.registration ? topic.registration->poll() : std::nullopt;
    if (!answer) continue;
    topic.registration.reset();
    wake();
    if (const auto* error = std::get_if<Error>(&*answer)) {
      fail_topic(name, *error);
      continue;
    }
    if (schema_ids_.size() >= most_schemas) schema_ids_.clear();
    schema_ids_[std::move(topic.registering)] = std::get<int32_t>(*answer);
  }
}

void Publisher::fail_topic(const std::string& topic, const Error& error, Clock::duration time_taken) {
  topics_[topic].backoff.fail(time_taken);
  report(topic, error.describe());
}

void Publisher::report(const std::string& topic, const std::string& error) const {
  try {
    transact(profile_, [&](const std::string& name) {
      if (catalog::record_outbox_error({name, topic}, error))
        pg::report(WARNING, concat("Kafka outbox of profile ", in_quotes(name), ": retrying: ", error));
    });
  } catch (const Error&) {
    // The trouble may be that nothing can be written.
    pg::report(WARNING, concat("Kafka outbox: retrying: ", error));
  }
}

void Publisher::disconnect() {
  turn_.reset();
  for (auto& [name, topic] : topics_) topic.registration.reset();
  schema_ids_.clear();
  connection_.reset();
}

}  // namespace kafka_stream::publish
