#include "load/pipeline.h"

#include "load/citus_commit.h"
#include "load/new_columns.h"
#include "load/partitioner.h"

namespace kafka_stream {
namespace {

TargetTable describe_fit_target(Oid relation, Mode mode) {
  TargetTable target = describe_target(relation);
  target.check_fit(mode);
  return target;
}

}  // namespace

Pipeline::Pipeline(const StreamSpec& spec, Oid relation, std::shared_ptr<SchemaSource> schemas)
    : spec_(spec),
      target_(describe_fit_target(relation, spec.mode)),
      key_(resolve_key(target_, spec)),
      builder_(spec, target_.row_type, std::move(schemas), key_ ? key_->columns() : std::vector<size_t>()) {}

WriteOutcome Pipeline::write(RowBatch& batch, const ErrorAllowance& allowance, const WriteRules& rules) {
  if (spec_.options.partition_interval)
    target_.scope =
        Partitioner(rules.stream, target_, spec_.options, rules.in_users_transaction).prepare(batch);
  WriteOutcome outcome;
  pg::with_spi([&] {
    Writer writer(target_, spec_, key_, builder_, rules);
    citus::with_lock_timeout([&] { outcome = write_batch(batch, writer, allowance); });
    outcome.has_met_stored_key = writer.has_met_stored_key();
  });
  return outcome;
}

void Pipeline::check() {
  check_can_add_columns(target_, spec_.options);
  check_partitioning(target_, spec_);
  pg::with_spi([&] { Writer(target_, spec_, key_, builder_, {}).check(); });
}

}  // namespace kafka_stream
