// kafka_dead_letter_retry.

#include <set>
#include <utility>

#include "base/fault.h"
#include "catalog/dead_letters.h"
#include "catalog/schemas.h"
#include "load/citus_commit.h"
#include "load/load.h"
#include "load/new_columns.h"
#include "load/pipeline.h"
#include "pg/function_call.h"
#include "pg/schema_wait.h"
#include "pg/transaction.h"

extern "C" {
#include "storage/lmgr.h"
}

namespace kafka_stream {
namespace {

using catalog::DeadLetter;

constexpr size_t chunk_bytes = size_t{16} << 20;

// The server will not leave a deferred trigger to fire later, when the caller's rights are back.
bool needs_immediate_constraints(const Error& error) {
  return error.raised_in == "afterTriggerMarkEvents";
}

class Retry {
 public:
  Retry(std::string name, bool overwrite, pg::ResultSet& result)
      : name_(std::move(name)), overwrite_(overwrite), result_(result) {}

  void refuse(int64_t id, const std::string& why) { result_.add(id, false, pg::LossyText{why}); }

  void run(std::span<const int64_t> ids) {
    while (!ids.empty()) {
      pg::in_memory_context([&] {
        Arena arena;
        const std::vector<DeadLetter> letters = catalog::take_dead_letters(ids, chunk_bytes, arena);
        for (std::span<const DeadLetter> left = letters; !left.empty();) left = left.subspan(apply(left));
      });
    }
  }

 private:
  // Returns how many of the letters are done with.
  size_t apply(std::span<const DeadLetter> letters) {
    // Read afresh, as the last of these may have fixed a unit.
    const catalog::Stream stream = catalog::own_stream(name_);
    std::vector<Message> messages;
    for (const DeadLetter& letter : letters) messages.push_back(letter.message);
    RowBatch batch;
    WriteOutcome outcome;
    try {
      awaiting_schemas(
          [&] { pg::in_subtransaction([&] { outcome = write_as_owner(stream, messages, batch); }); });
    } catch (const Error& error) {
      // A stream would wait for a missing partition, but here it must not hold up the other letters.
      if (is_missing_partition(error)) {
        if (letters.size() > 1) return apply(letters.first(letters.size() / 2));
        keep(letters.front().id, error);
        return 1;
      }
      if (!needs_immediate_constraints(error) || std::exchange(constraints_are_immediate_, true)) throw;
      pg::set_constraints_deferred(false);
      return 0;
    }
    if (!batch.new_columns.empty()) {
      add_columns(stream, batch.new_columns);
      return 0;
    }
    save_inferred_units(name_, batch, outcome.done);

    std::vector<int64_t> loaded;
    for (size_t i = 0; i < outcome.done; ++i) {
      if (batch.verdicts[i] == Verdict::Loaded) {
        loaded.push_back(letters[i].id);
        result_.add(letters[i].id, true, std::optional<std::string>());
      } else if (batch.verdicts[i] == Verdict::Skipped) {
        refuse(letters[i].id,
               "it gives no row: it is empty, a tombstone, filtered out or older than retention");
      } else {
        keep(letters[i].id, batch.rejections.at(i));
      }
    }
    catalog::delete_dead_letters(loaded);
    if (!outcome.error) return outcome.done;
    keep(letters[outcome.done].id, *outcome.error);
    return outcome.done + 1;
  }

  WriteOutcome write_as_owner(const catalog::Stream& stream, std::span<const Message> messages,
                              RowBatch& batch) const {
    const StreamSpec spec = spec_for_loading(stream);
    const WriteRules rules{.stream = stream.name,
                           .may_overwrite = overwrite_ || spec.options.version_column.has_value(),
                           .in_users_transaction = true};
    WriteOutcome outcome;
    pg::as_role(stream.owner, [&] {
      pg::with_settings({{"row_security", "on"}}, [&] {
        with_spec_settings(spec, [&] {
          Pipeline pipeline(spec, stream.target, catalog::schemas_of(stream));
          pipeline.build(messages, {SIZE_MAX, chunk_bytes, true}, batch);
          if (batch.new_columns.empty()) outcome = pipeline.write(batch, {INT64_MAX}, rules);
        });
      });
    });
    return outcome;
  }

  void keep(int64_t id, const Error& error) {
    if (error.sqlstate != sqlstate::would_overwrite) catalog::record_new_cause(id, error);
    refuse(id, error.describe());
  }

  const std::string name_;
  const bool overwrite_;
  pg::ResultSet& result_;
  bool constraints_are_immediate_ = false;
};

Datum retry(FunctionCallInfo fcinfo) {
  const pg::Arguments arguments(fcinfo);
  const catalog::Stream stream = catalog::lock_own_stream(arguments.required<std::string>(0, "name"));
  const auto wanted = arguments.optional<std::vector<int64_t>>(1);
  const bool overwrite = arguments.required<bool>(2, "overwrite");
  if (!OidIsValid(stream.target)) throw Error(catalog::target_dropped().error);
  pg::call([&] { LockRelationOid(stream.target, RowExclusiveLock); });

  pg::ResultSet result(fcinfo);
  Retry retry(stream.name, overwrite, result);
  const std::vector<int64_t> ids = catalog::dead_letter_ids(stream.name, wanted);
  if (stream.spec().options.deletes() && !overwrite) {
    for (const int64_t id : ids) {
      retry.refuse(id,
                   "the stream deletes rows, so a later message may have deleted or replaced this one's. "
                   "To load it all the same, retry with overwrite => true.");
    }
  } else {
    retry.run(ids);
    if (const std::optional<Oid> remote = citus::written_table()) citus::commit_in_two_phases(*remote);
  }
  std::set<int64_t> seen(ids.begin(), ids.end());
  for (const int64_t id : wanted.value_or(std::vector<int64_t>())) {
    if (seen.insert(id).second) retry.refuse(id, "the stream has no such dead letter");
  }
  return 0;
}

}  // namespace
}  // namespace kafka_stream

KAFKA_STREAM_SQL_FUNCTION(kafka_dead_letter_retry, kafka_stream::retry)
