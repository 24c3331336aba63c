// The writes that take rows away: deletes, moves to a new key, and truncates.
#include "load/writer.h"

#include <array>

#include "load/refusals.h"

namespace kafka_stream {
namespace {

// The row that a large value lies in is about to be deleted.
NullableDatum detached(NullableDatum stored, const TargetTable::Column& column) {
  if (stored.isnull || !column.is_varlena) return stored;
  return {pg::call([&] { return PointerGetDatum(PG_DETOAST_DATUM(stored.value)); }), false};
}

}  // namespace

void Writer::remove(Rows rows) {
  table_.remove(rows);
  // A trigger may keep a row on purpose.
  if (target_.traits.has_row_security && !target_.traits.notices_order && !table_.find(rows).hit.empty()) {
    throw forbidden_by_policy("delete", target_);
  }
}

void Writer::move(const Row& from, const Row& to, bool is_alone) {
  Row* moved = copy_row(to, row_width_, arena_);
  moved->operation = Operation::Write;
  const std::array<const Row*, 2> both{&from, moved};
  const Rows old_row = Rows(both).first(1);
  const std::vector<uint32_t> ranks = key_ ? key_->rank(both) : std::vector<uint32_t>{0, 0};
  bool is_found = false;
  if (ranks[0] != ranks[1]) {
    std::vector<size_t> kept;
    for (size_t column = 0; column < target_.columns.size(); ++column) {
      const TargetTable::Column& described = target_.columns[column];
      if (!to.has(column) && !described.dropped && !described.generated) kept.push_back(column);
    }
    table_.read_stored(old_row, kept, [&](size_t /*row*/, std::span<const NullableDatum> stored) {
      is_found = true;
      for (size_t i = 0; i < kept.size(); ++i)
        moved->set(kept[i], detached(stored[i], target_.columns[kept[i]]));
    });
    remove(old_row);
  }
  // Only the stored row has what the change left out of @rest or of an expression's inputs.
  if (is_found && to.needs_stored &&
      (table_.statements().has_rest_column() || recomputer_.is_needed_for(to))) {
    throw nothing_stored();
  }
  moved->needs_stored &= !is_found;
  if (is_found || to.operation == Operation::Write) apply(Rows(both).last(1), is_alone);
}

void Writer::truncate() {
  table_.remove_all();
  if (target_.traits.has_row_security && !target_.traits.notices_order && shows_any_row(target_.relation)) {
    throw forbidden_by_policy("delete", target_);
  }
}

}  // namespace kafka_stream
