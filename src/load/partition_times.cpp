#include "load/partition_times.h"

#include "base/text.h"
#include "load/row_feed.h"

namespace kafka_stream {
namespace {

bool is_written(const Row& row) {
  return row.operation == Operation::Write || row.operation == Operation::NewKey;
}

// A volatile default is otherwise left to the INSERT, which is too late to make its partition.
void fill_defaults(RowBatch& batch, const TargetTable& target, size_t column) {
  if (!target.columns[column].has_default) return;
  RowFeed feed(target);
  for (Row& row : batch.rows) {
    if (row.operation == Operation::Write && !row.has(column) && row.nulls[column])
      row.set(column, pg::call([&] { return feed.default_of(column); }));
  }
}

std::optional<Error> find_fault(const Row& row, const Options& options, const PartitionScheme& scheme,
                                PartitionLayout& layout) {
  const bool has_default_partition = OidIsValid(layout.default_partition());
  if (row.nulls[scheme.column()]) {
    if (has_default_partition) return std::nullopt;
    return Error(sqlstate::not_null_violation, "the target is partitioned by it, so it cannot be null")
        .with_hint("Give the column a default, or the target a default partition.");
  }
  const PartitionTime time = scheme.time_of(row.values[scheme.column()]);
  if (scheme.is_too_far_ahead(time)) {
    return Error(sqlstate::datetime_overflow, concat(in_quotes(scheme.text_of(time)), " is more than ",
                                                     options.max_future, " in the future"))
        .with_hint(R"(Check the producer's clock and the column's unit, or raise the option "max_future".)");
  }
  if (has_default_partition || time < scheme.oldest_kept() || PartitionScheme::has_period(time) ||
      layout.covers(time)) {
    return std::nullopt;
  }
  return Error(sqlstate::datetime_overflow,
               concat("no partition can be made for ", in_quotes(scheme.text_of(time))))
      .with_hint("To keep such rows, give the target a default partition.");
}

bool is_expired(const Row& row, const PartitionScheme& scheme) {
  return is_written(row) && !row.nulls[scheme.column()] &&
         scheme.time_of(row.values[scheme.column()]) < scheme.oldest_kept();
}

void remove_expired(RowBatch& batch, const PartitionScheme& scheme) {
  uint32_t kept = 0;
  uint32_t next = 0;
  for (size_t message = 0; message < batch.message_count(); ++message) {
    const uint32_t first_kept = kept;
    const uint32_t end = batch.first_rows[message + 1];
    const bool had_rows = next < end;
    for (; next < end; ++next) {
      if (!is_expired(batch.rows[next], scheme)) {
        batch.rows[kept++] = batch.rows[next];
      } else if (kept > first_kept && batch.rows[kept - 1].operation == Operation::Move) {
        batch.rows[kept - 1].operation = Operation::Delete;
      }
    }
    batch.first_rows[message + 1] = kept;
    if (had_rows && kept == first_kept && batch.verdicts[message] == Verdict::Loaded)
      batch.verdicts[message] = Verdict::Skipped;
  }
  batch.rows.resize(kept);
}

}  // namespace

void judge_times(RowBatch& batch, const TargetTable& target, const Options& options,
                 const PartitionScheme& scheme, PartitionLayout& layout) {
  fill_defaults(batch, target, scheme.column());
  bool has_expired = false;
  for (const Row& row : batch.rows) {
    if (!is_written(row) || batch.verdicts[row.message] != Verdict::Loaded) continue;
    has_expired |= is_expired(row, scheme);
    if (std::optional<Error> fault = find_fault(row, options, scheme, layout)) {
      fault->column = target.columns[scheme.column()].name;
      batch.verdicts[row.message] = Verdict::Rejected;
      batch.rejections.insert_or_assign(row.message, std::move(*fault));
    }
  }
  if (has_expired) remove_expired(batch, scheme);
}

}  // namespace kafka_stream
