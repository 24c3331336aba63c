#include "publish/connection.h"

#include "pg/broker_wait.h"
#include "publish/verdict.h"

namespace kafka_stream::publish {
namespace {

void unpack_framed(const Batch& batch, const std::function<void(const kafka::Outgoing&)>& visit) {
  std::string framed;
  for (const auto& entry : batch.rows) {
    const std::optional<int32_t> schema_id = entry.second;
    kafka::unpack(entry.first.payload, [&](kafka::Outgoing message) {
      if (schema_id && message.value) {
        framed.assign(1, '\0');
        for (const int shift : {24, 16, 8, 0}) framed.push_back(static_cast<char>(*schema_id >> shift));
        message.value = framed.append(*message.value);
      }
      visit(message);
    });
  }
}

std::optional<std::string> reason_to_hold(Verdict verdict) {
  switch (verdict) {
    case Verdict::Forgotten: return "Kafka no longer knows whether the last batch was published";
    case Verdict::Outlived:
      return "Kafka no longer knows what was last published, and messages have waited for more than a day";
    case Verdict::Overtaken:
      return "another server, or this one before it was restored, has published from this outbox";
    default: return std::nullopt;
  }
}

}  // namespace

Connection::Connection(Oid profile) {
  transact(profile, [&](const std::string& name) {
    if (const std::optional<std::string> reason = catalog::outbox_hold(name)) throw Held(*reason);
    profile_ = catalog::stored_profile(profile);
    state_ = catalog::begin_epoch(name);
  });
  const kafka::Properties properties = catalog::connection_properties(profile_);
  client_ = pg::open_client(kafka::overlay(properties, kafka::producer_properties(state_.id)));
  mark_reader_ = pg::open_client(kafka::overlay(properties, {{"group.id", state_.id}}));
  taking_over_.emplace(client_, [reader = mark_reader_, state = state_](kafka::Client& client) {
    return kafka::take_over(client, *reader, state.id, state.batch_topic);
  });
}

bool Connection::poll_ready() {
  client_->serve_events();
  if (!taking_over_) return true;
  mark_reader_->serve_events();
  const auto mark = taking_over_->poll();
  if (!mark) return false;
  settle(*mark);
  taking_over_.reset();
  mark_reader_.reset();
  return true;
}

void Connection::settle(const std::optional<kafka::Mark>& mark) {
  const Verdict verdict = judge(state_, mark);
  const std::optional<std::string> reason = reason_to_hold(verdict);
  transact(profile_.id, [&](const std::string& name) {
    if (reason) return catalog::hold_outbox(name, state_.epoch, *reason, verdict != Verdict::Forgotten);
    (verdict == Verdict::Committed ? catalog::finish_batch : catalog::release_batch)(name, state_.epoch);
  });
  if (reason) throw Held(*reason);
  if (verdict == Verdict::Committed) ++state_.batches;
  is_marked_ = verdict != Verdict::Unmarked;
}

void Connection::claim(Batch batch) {
  std::vector<int64_t> ids;
  ids.reserve(batch.rows.size());
  for (const auto& entry : batch.rows) ids.push_back(entry.first.id);
  kafka::Transaction transaction{state_.id,         {state_.batches + 1, ""}, batch.topic,
                                 batch.destination, batch.chunk_bytes,        {}};
  transact(profile_.id, [&](const std::string& name) {
    transaction.mark.batch = catalog::claim_batch({name, batch.topic}, state_.epoch, ids);
  });
  claimed_at_ = flush_last_commit();
  transaction.for_each_message = [batch = std::move(batch)](const auto& visit) {
    unpack_framed(batch, visit);
  };
  claimed_ = std::move(transaction);
}

std::optional<Connection::Outcome> Connection::poll_batch() {
  if (claimed_) {
    if (!is_replicated(claimed_at_)) return std::nullopt;
    committing_.emplace(client_, [transaction = std::move(*claimed_)](kafka::Client& client) {
      return Outcome{kafka::commit(client, transaction)};
    });
    claimed_.reset();
  }
  std::optional<Outcome> outcome = committing_ ? committing_->poll() : std::nullopt;
  if (!outcome) return std::nullopt;
  committing_.reset();
  transact(profile_.id, [&](const std::string& name) {
    (outcome->refusal ? catalog::release_batch : catalog::finish_batch)(name, state_.epoch);
  });
  if (!outcome->refusal) {
    ++state_.batches;
    is_marked_ = true;
  }
  return outcome;
}

}  // namespace kafka_stream::publish
