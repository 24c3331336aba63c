#include "api/definition.h"

#include "catalog/owners.h"
#include "catalog/profiles.h"
#include "catalog/schemas.h"
#include "catalog/source.h"
#include "format/json.h"
#include "load/pipeline.h"
#include "pg/encoding.h"
#include "pg/privileges.h"
#include "pg/spi.h"
#include "pg/transaction.h"
#include "rows/row_builder.h"
#include "rows/search_path.h"
#include "worker/announce.h"
#include "worker/live.h"

extern "C" {
#include "catalog/namespace.h"
#include "storage/lmgr.h"
#include "utils/guc.h"
#include "utils/regproc.h"
}

namespace kafka_stream {
namespace {

void check_owner(const catalog::Stream& stream) {
  const std::string owner = pg::role_name(stream.owner);
  if (!pg::may_run_worker(stream.owner)) {
    throw Error(sqlstate::insufficient_privilege, concat("role ", in_quotes(owner), " cannot log in"))
        .with_detail("Before PostgreSQL 17, a stream's owner needs LOGIN for its worker to connect.");
  }
  if (!pg::may_insert(stream.owner, stream.target)) {
    throw Error(sqlstate::insufficient_privilege,
                concat("permission denied: role ", in_quotes(owner), " may not insert into ",
                       pg::relation_name(stream.target)));
  }
}

}  // namespace

RangeVar* parse_relation_name(const std::string& name) {
  const std::string text = pg::to_server(name);
  return pg::call([&] {
#if PG_VERSION_NUM >= 160000
    List* parts = stringToQualifiedNameList(text.c_str(), nullptr);
#else
    List* parts = stringToQualifiedNameList(text.c_str());
#endif
    return makeRangeVarFromNameList(parts);
  });
}

Oid resolve_target(const std::string& name, bool may_be_missing) {
  const RangeVar* parsed = parse_relation_name(name);
  return pg::call([&] { return RangeVarGetRelid(parsed, AccessShareLock, may_be_missing); });
}

void set_connection(catalog::Stream& stream, std::optional<std::string> brokers,
                    std::optional<std::string> profile) {
  const bool has_one = stream.brokers || stream.profile;
  if (!brokers && !profile && has_one) return;
  if (brokers.has_value() == profile.has_value()) {
    throw Error(sqlstate::invalid_parameter, R"(give exactly one of the arguments "brokers" and "profile")");
  }
  stream.brokers = std::move(brokers);
  stream.profile = std::move(profile);
}

void set_options(catalog::Stream& stream, const std::optional<pg::Jsonb>& changes) {
  if (!changes) return;
  Arena arena;
  const Value given = parse_json(changes->text, arena);
  if (given.is_null()) return;
  // Merging drops nulls, and with them a misspelt name that was meant to be unset.
  check_option_names(given);
  stream.options = catalog::merge_options(stream.options, changes->text);
  for (const Field& option : given.fields()) {
    if (option.name == "filter") stream.filter_search_path = current_search_path();
    if (option.name == "then") stream.then_search_path = current_search_path();
  }
}

void check_and_complete(catalog::Stream& stream) {
  if (stream.profile) catalog::pin_profile(*stream.profile);
  const catalog::Source checked_source(stream);
  if (!OidIsValid(stream.target)) return;
  pg::call([&] { LockRelationOid(stream.target, AccessShareLock); });
  const TargetTable target = describe_target(stream.target);
  target.check_fit(stream.mode);
  check_owner(stream);
  for (const TargetTable::Column& column : target.columns) {
    if (!column.dropped && !column.generated) stream.entry_for(column.name);
  }
  // Planning an expression runs its immutable functions, which must not get the rights of whoever alters it.
  pg::as_role(stream.owner, [&] {
    StreamSpec spec = stream.spec();
    with_spec_settings(spec, [&] {
      if (stream.format == Format::Csv && stream.csv_positions.empty()) {
        spec.positions = stream.csv_positions = default_positions(spec, target.row_type);
      }
      Pipeline(spec, stream.target, catalog::schemas_of(stream)).check();
    });
  });
}

void change_state(const catalog::Stream& stream, catalog::Wanted wanted,
                  const std::optional<catalog::Failure>& failure) {
  worker::require_preload();
  // A restore without privileges leaves the owner with none.
  catalog::grant_owner_rights(stream.owner);
  catalog::write_control(stream.name, wanted, failure);
  worker::announce_at_commit(stream.name);
  if (wanted != catalog::Wanted::Running) return;
  if (const std::optional<std::string> shortage = worker::find_worker_shortage(worker::identity_of(stream))) {
    pg::report(WARNING, concat("stream ", in_quotes(stream.name), " will wait: ", *shortage));
  }
}

void save_change(const catalog::Stream& stream) {
  catalog::save_stream(stream);
  catalog::clear_unmapped_fields(stream.name);
  const catalog::Control control = catalog::read_control(stream.name);
  change_state(stream, control.wanted, control.failure);
}

std::string current_setting(const char* name) {
  return pg::from_server(pg::call([&] { return GetConfigOption(name, false, false); }));
}

}  // namespace kafka_stream
