// kafka_outbox_wait, kafka_outbox_resume and kafka_outbox_discard.

#include "api/timeout.h"
#include "catalog/profiles.h"
#include "catalog/publishers.h"
#include "pg/broker_wait.h"
#include "pg/encoding.h"
#include "pg/function_call.h"
#include "pg/privileges.h"
#include "pg/transaction.h"
#include "worker/publishing.h"

extern "C" {
#include "access/xlog.h"
#include "foreign/foreign.h"
#include "utils/inval.h"
}

namespace kafka_stream {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using std::string;

bool may_watch(Oid profile) {
  return OidIsValid(profile) && (pg::may_use_server(GetUserId(), profile) || pg::is_monitor());
}

bool owns(Oid profile) {
  return OidIsValid(profile) && pg::acts_for(pg::call([&] { return GetForeignServer(profile)->owner; }));
}

struct Awaited {
  catalog::OutboxQueue queue;
  Oid profile;
  int64_t last_row;
};

std::vector<Awaited> find_awaited(const std::optional<string>& only_topic) {
  std::vector<Awaited> awaited;
  for (const string& name : catalog::profiles_with_backlog()) {
    const Oid profile = catalog::profile_id(name, true);
    if (!may_watch(profile)) continue;
    for (const string& topic : catalog::topics_with_backlog(name)) {
      if (only_topic && topic != *only_topic) continue;
      if (catalog::has_uncommitted_outbox_rows({name, topic})) {
        throw Error(sqlstate::in_transaction, concat("messages for topic ", in_quotes(topic),
                                                     " cannot be published until this transaction ends"))
            .with_hint("Commit first, then call kafka_outbox_wait.");
      }
      awaited.push_back({{name, topic}, profile, catalog::last_outbox_row({name, topic})});
    }
  }
  return awaited;
}

// Follows a profile that is renamed meanwhile.
bool is_published(Awaited& awaited) {
  for (;;) {
    if (catalog::has_outbox_rows_through(awaited.queue, awaited.last_row)) return false;
    const ForeignServer* server = pg::call([&] {
      AcceptInvalidationMessages();
      return GetForeignServerExtended(awaited.profile, FSV_MISSING_OK);
    });
    if (server == nullptr) return true;
    const string name = pg::from_server(server->servername);
    if (std::exchange(awaited.queue.profile, name) == name) return true;
  }
}

void check_not_held(const string& profile) {
  const std::optional<string> reason = catalog::outbox_hold(profile);
  if (!reason) return;
  throw Error(sqlstate::wrong_state,
              concat("the outbox of profile ", in_quotes(profile), " is held: ", *reason))
      .with_hint("See in_doubt in kafka_stream.outbox_status, then call kafka_outbox_resume.");
}

Error timed_out(const Awaited& awaited) {
  std::optional<string> cause = worker::publisher_trouble(awaited.profile);
  if (!cause) cause = catalog::outbox_error(awaited.queue);
  if (RecoveryInProgress()) cause = "this server is a standby";
  return {sqlstate::query_canceled,
          concat("timed out waiting to publish to topic ", in_quotes(awaited.queue.topic), ": ",
                 cause.value_or("messages are still on their way"))};
}

Datum wait(FunctionCallInfo fcinfo) {
  const pg::Arguments arguments(fcinfo);
  worker::require_preload();
  const Clock::time_point deadline = Clock::now() + timeout_argument(fcinfo, 0);
  std::vector<Awaited> awaited = find_awaited(arguments.optional<string>(1));
  // Looking for a hold reads the whole backlog.
  Clock::time_point check_holds_at;
  for (;;) {
    pg::in_memory_context([&] {
      while (!awaited.empty() && is_published(awaited.back())) awaited.pop_back();
      if (awaited.empty()) return;
      const bool is_late = Clock::now() >= deadline;
      if (is_late || Clock::now() >= check_holds_at) {
        check_not_held(awaited.back().queue.profile);
        check_holds_at = Clock::now() + 500ms;
      }
      if (is_late) throw timed_out(awaited.back());
    });
    if (awaited.empty()) return 0;
    pg::wait_for_wakeup(5ms);
  }
}

Datum resume(FunctionCallInfo fcinfo) {
  const pg::Arguments arguments(fcinfo);
  worker::require_preload();
  const std::optional<string> named = arguments.optional<string>(0);
  const string in_doubt = lower_ascii(arguments.required<string>(1, "in_doubt"));
  if (in_doubt != "publish" && in_doubt != "discard") {
    throw Error(sqlstate::invalid_parameter, concat("invalid value for \"in_doubt\": ", in_quotes(in_doubt)))
        .with_hint(R"(It can be "publish" or "discard".)");
  }
  int64_t doubtful = 0;
  for (const string& name : named ? std::vector{*named} : catalog::profiles_with_outbox()) {
    if (!named && (!may_watch(catalog::profile_id(name, true)) || !catalog::outbox_hold(name))) continue;
    const Oid profile = catalog::lock_own_profile(name).id;
    if (!catalog::outbox_hold(name)) continue;
    doubtful += catalog::resume_outbox(name, in_doubt == "discard");
    worker::wake_publisher_at_commit(profile);
  }
  return Int64GetDatum(doubtful);
}

Datum discard(FunctionCallInfo fcinfo) {
  const pg::Arguments arguments(fcinfo);
  worker::require_preload();
  const catalog::OutboxQueue queue{arguments.required<string>(0, "profile"),
                                   arguments.required<string>(1, "topic")};
  const auto larger_than = arguments.optional<int32_t>(2);
  const auto partition = arguments.optional<int32_t>(3);
  const auto has_key = arguments.optional<bool>(5);
  catalog::pin_profile(queue.profile);
  const Oid profile = catalog::read_profile(queue.profile, GetUserId()).id;
  int64_t discarded = 0;
  const auto thin_out = [&](catalog::OutboxRow& row) {
    // As on the wire, where an Avro value has its frame.
    const int64_t frame = row.subject ? 5 : 0;
    string kept;
    const int32_t before = row.messages;
    kafka::unpack(row.payload, [&](const kafka::Outgoing& message) {
      const int64_t size = static_cast<int64_t>(message.size()) + (message.value ? frame : 0);
      const bool is_given_up = size > larger_than.value_or(-1) &&
                               (!partition || message.partition == partition) &&
                               (!has_key || message.key.has_value() == has_key);
      if (!is_given_up) return kafka::pack(message, kept);
      --row.messages;
    });
    row.payload = std::move(kept);
    if (row.messages < before) catalog::rewrite_outbox_row(queue, row);
    discarded += before - row.messages;
  };
  for (const int64_t id :
       catalog::lock_outbox_rows(queue, owns(profile), arguments.optional<pg::Timestamp>(4))) {
    pg::in_memory_context([&] {
      for (catalog::OutboxRow& row : catalog::read_outbox_rows(queue, {id})) thin_out(row);
    });
  }
  if (discarded > 0) catalog::clear_outbox_error(queue);
  worker::wake_publisher_at_commit(profile);
  return Int64GetDatum(discarded);
}

Datum publisher_trouble(FunctionCallInfo fcinfo) {
  const auto profile = pg::Arguments(fcinfo).required<Oid>(0, "profile");
  std::optional<string> trouble;
  if (RecoveryInProgress()) {
    trouble = "this server is a standby";
  } else if (!worker::is_preloaded()) {
    trouble = "kafka_stream is not in shared_preload_libraries";
  } else if (may_watch(profile)) {
    trouble = worker::publisher_trouble(profile);
  }
  if (!trouble) PG_RETURN_NULL();
  return pg::Codec<string>::to(*trouble);
}

}  // namespace
}  // namespace kafka_stream

KAFKA_STREAM_SQL_FUNCTION(kafka_outbox_wait, kafka_stream::wait)
KAFKA_STREAM_SQL_FUNCTION(kafka_outbox_resume, kafka_stream::resume)
KAFKA_STREAM_SQL_FUNCTION(kafka_outbox_discard, kafka_stream::discard)
KAFKA_STREAM_SQL_FUNCTION(kafka_stream_publisher_trouble, kafka_stream::publisher_trouble)
