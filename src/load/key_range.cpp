#include "load/key_range.h"

#include "base/text.h"
#include "pg/guard.h"

extern "C" {
#include "catalog/pg_collation_d.h"
#include "utils/lsyscache.h"
}

namespace kafka_stream {
namespace {

// Whether values that the key finds equal are equal in the column's own collation too.
bool orders_as_column(const Key::Part& part, const TargetTable::Column& column) {
  return part.collation == column.collation || part.collation == C_COLLATION_OID;
}

}  // namespace

KeyRange::KeyRange(const TargetTable& target, const std::optional<Key>& key) : target_(target) {
  if (target.engine != Engine::Hypertable || !key) return;
  for (const Key::Part& part : key->parts) {
    const TargetTable::Column& column = target.columns[part.column];
    const Oid at_least = pg::call([&] { return get_negator(part.less_than); });
    const Oid at_most = pg::call([&] { return get_commutator(at_least); });
    if (!OidIsValid(at_most) || !orders_as_column(part, column) || (key->nulls_are_equal && !column.not_null))
      continue;
    size_t number = target.columns.size() + 2 * parts_.size();
    for (const Oid comparison : {at_least, at_most})
      sql_ += concat(" AND stored.", column.sql, operator_sql(comparison), '$', ++number);
    parts_.push_back(part);
  }
}

std::vector<pg::Parameter> KeyRange::parameters(std::span<const Row* const> rows) const {
  std::vector<pg::Parameter> bounds;
  for (const Key::Part& part : parts_) {
    const TargetTable::Column& column = target_.columns[part.column];
    NullableDatum least{0, true};
    NullableDatum greatest{0, true};
    pg::call([&] {
      FmgrInfo less_than;
      fmgr_info(get_opcode(part.less_than), &less_than);
      const auto is_less = [&](Datum left, Datum right) {
        return DatumGetBool(FunctionCall2Coll(&less_than, column.collation, left, right));
      };
      for (const Row* row : rows) {
        if (row->nulls[part.column]) continue;
        const Datum value = row->values[part.column];
        if (least.isnull || is_less(value, least.value)) least = {value, false};
        if (greatest.isnull || is_less(greatest.value, value)) greatest = {value, false};
      }
    });
    bounds.insert(bounds.end(), {{column.type, least}, {column.type, greatest}});
  }
  return bounds;
}

}  // namespace kafka_stream
