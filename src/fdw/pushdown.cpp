#include "fdw/pushdown.h"

#include <array>

#include "base/text.h"
#include "pg/datum.h"
#include "pg/guard.h"
#include "rows/target.h"

extern "C" {
#include "access/stratnum.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"
}

namespace kafka_stream::fdw {
namespace {

using Run = NumberSet::Run;

constexpr int micros_per_milli = 1000;

// A column on the left, and a value or any of an array's on the right.
struct Comparison {
  Origin origin;
  int strategy;
  Oid value_type;
  bool is_array;
  int rounding;  // How many microseconds the column's precision can move a time by.

  List* to_list() const {
    return pg::call([&] {
      List* list = NIL;
      for (const int number : {static_cast<int>(origin), strategy, static_cast<int>(value_type),
                               static_cast<int>(is_array), rounding})
        list = lappend_int(list, number);
      return list;
    });
  }

  static Comparison from_list(const List* list) {
    return {static_cast<Origin>(list_nth_int(list, 0)), list_nth_int(list, 1),
            static_cast<Oid>(list_nth_int(list, 2)), list_nth_int(list, 3) != 0, list_nth_int(list, 4)};
  }
};

bool is_integer(Oid type) {
  return type == INT2OID || type == INT4OID || type == INT8OID;
}

bool is_time(Oid type) {
  return type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == DATEOID;
}

std::string_view source_name(Origin origin) {
  if (origin == Origin::Partition) return "@partition";
  return origin == Origin::Offset ? "@offset" : "@timestamp";
}

int rounding_of(int32 precision) {
  if (precision < 0 || precision >= 3) return 0;
  int half_step = USECS_PER_SEC / 2;
  for (int32 digit = 0; digit < precision; ++digit) half_step /= 10;
  return half_step;
}

// The column that `side` is, if it holds a message's partition, offset or time as it is.
const Target* position_column(Node* side, const Targets& targets, Index range_table_index) {
  while (IsA(side, RelabelType)) side = reinterpret_cast<Node*>(castNode(RelabelType, side)->arg);
  if (!IsA(side, Var)) return nullptr;
  const Var* variable = castNode(Var, side);
  if (static_cast<Index>(variable->varno) != range_table_index || variable->varlevelsup != 0 ||
      variable->varattno <= 0)
    return nullptr;
  const Target& column = targets.all.at(variable->varattno - 1);
  if (column.entry != nullptr && (column.entry->scale || column.entry->unit != TimeUnit::None))
    return nullptr;
  const bool is_position = column.has_source(Origin::Partition) || column.has_source(Origin::Offset) ||
                           column.has_source(Origin::Timestamp);
  return is_position ? &column : nullptr;
}

bool is_fixed_for_scan(Node* value) {
  return pg::call([&] {
    return !contain_var_clause(value) && !contain_volatile_functions(value) && !contain_subplans(value);
  });
}

std::optional<Comparison> compare(const Target& column, Oid operator_id, bool is_array) {
  int32 typmod = column.typmod;
  const Oid type = pg::call([&] { return getBaseTypeAndTypmod(column.type, &typmod); });
  const bool is_instant = type == TIMESTAMPTZOID && column.source.origin == Origin::Timestamp;
  if (!OidIsValid(operator_id) || (!is_instant && !is_integer(type))) return std::nullopt;
  Oid left = InvalidOid;
  Oid right = InvalidOid;
  const int strategy = pg::call([&] {
    op_input_types(operator_id, &left, &right);
    return get_op_opfamily_strategy(operator_id,
                                    lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf);
  });
  if (strategy == InvalidStrategy || left != type || !(is_instant ? is_time(right) : is_integer(right)))
    return std::nullopt;
  return Comparison{column.source.origin, strategy, right, is_array, is_instant ? rounding_of(typmod) : 0};
}

// As the operators do it, but an overflow becomes an infinity.
TimestampTz instant_of(Datum value, Oid type) {
  if (type == TIMESTAMPTZOID) return DatumGetTimestampTz(value);
  int overflow = 0;
  const TimestampTz instant = pg::call([&] {
    return type == DATEOID ? date2timestamptz_opt_overflow(DatumGetDateADT(value), &overflow)
                           : timestamp2timestamptz_opt_overflow(DatumGetTimestamp(value), &overflow);
  });
  if (overflow == 0) return instant;
  return overflow > 0 ? DT_NOEND : DT_NOBEGIN;
}

int64_t integer_of(Datum value, Oid type) {
  if (type == INT2OID) return DatumGetInt16(value);
  return type == INT4OID ? DatumGetInt32(value) : DatumGetInt64(value);
}

Run run_of(int strategy, int64_t value) {
  constexpr Run none{1, 0};
  switch (strategy) {
    case BTLessStrategyNumber: return value == INT64_MIN ? none : Run{INT64_MIN, value - 1};
    case BTLessEqualStrategyNumber: return {INT64_MIN, value};
    case BTGreaterEqualStrategyNumber: return {value, INT64_MAX};
    case BTGreaterStrategyNumber: return value == INT64_MAX ? none : Run{value + 1, INT64_MAX};
    default: return {value, value};
  }
}

// From the column's microseconds to the milliseconds since 1970 that can give them.
Run to_message_times(Run micros, int rounding) {
  constexpr int64_t server_epoch = int64_t{POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE} * SECS_PER_DAY * 1000;
  const auto floor_millis = [](int128 time) {
    return static_cast<int64_t>(time / micros_per_milli - (time % micros_per_milli < 0 ? 1 : 0));
  };
  if (micros.first > micros.last) return micros;
  return {floor_millis(int128{micros.first} - rounding + micros_per_milli - 1) + server_epoch,
          floor_millis(int128{micros.last} + rounding) + server_epoch};
}

NumberSet numbers_that_meet(const Comparison& comparison, NullableDatum given) {
  std::vector<Datum> values;
  if (!given.isnull)
    values = comparison.is_array ? pg::detail::array_elements(given.value) : std::vector{given.value};
  const Oid type = comparison.value_type;
  std::vector<Run> runs;
  runs.reserve(values.size());
  for (const Datum value : values) {
    runs.push_back(is_time(type) ? to_message_times(run_of(comparison.strategy, instant_of(value, type)),
                                                    comparison.rounding)
                                 : run_of(comparison.strategy, integer_of(value, type)));
  }
  return NumberSet(std::move(runs));
}

}  // namespace

PushedConditions push_down(const TopicTable& table, Index range_table_index, List* clauses) {
  const Targets targets = resolve_targets(table.spec, table.row_type);
  PushedConditions pushed;
  for (int i = 0; i < list_length(clauses); ++i) {
    auto* clause = static_cast<Node*>(list_nth(clauses, i));
    const auto try_sides = [&](void* left, Oid operator_id, void* right) {
      const Target* column = position_column(static_cast<Node*>(left), targets, range_table_index);
      if (column == nullptr || !is_fixed_for_scan(static_cast<Node*>(right))) return;
      const std::optional<Comparison> comparison =
          compare(*column, operator_id, IsA(clause, ScalarArrayOpExpr));
      if (!comparison) return;
      List* described = comparison->to_list();
      pg::call([&] { pushed = {lappend(pushed.values, right), lappend(pushed.comparisons, described)}; });
    };
    if (IsA(clause, ScalarArrayOpExpr)) {
      const ScalarArrayOpExpr* any = castNode(ScalarArrayOpExpr, clause);
      if (any->useOr) try_sides(linitial(any->args), any->opno, lsecond(any->args));
    } else if (IsA(clause, OpExpr) && list_length(castNode(OpExpr, clause)->args) == 2) {
      const OpExpr* binary = castNode(OpExpr, clause);
      try_sides(linitial(binary->args), binary->opno, lsecond(binary->args));
      try_sides(lsecond(binary->args), pg::call([&] { return get_commutator(binary->opno); }),
                linitial(binary->args));
    }
  }
  return pushed;
}

std::string describe_conditions(const List* comparisons, const List* values) {
  // In the order of the strategies' numbers.
  constexpr std::array operators{" < ", " <= ", " = ", " >= ", " > "};
  std::vector<std::string> conditions;
  for (int i = 0; i < list_length(comparisons); ++i) {
    const Comparison comparison = Comparison::from_list(static_cast<List*>(list_nth(comparisons, i)));
    // Naming a parameter takes the plans above this one, which a wrapper is not given.
    const char* value = pg::call([&]() -> const char* {
      auto* expression = static_cast<Expr*>(list_nth(values, i));
      if (pull_paramids(expression) != nullptr) return "<parameter>";
      return deparse_expression(reinterpret_cast<Node*>(expression), NIL, false, false);
    });
    conditions.push_back(concat(source_name(comparison.origin), operators.at(comparison.strategy - 1),
                                comparison.is_array ? concat("ANY (", value, ")") : value));
  }
  return join(conditions, " AND ");
}

Selection select_messages(List* comparisons, List* values, ExprContext* context) {
  Selection selection;
  for (int i = 0; i < list_length(comparisons); ++i) {
    const Comparison comparison = Comparison::from_list(static_cast<List*>(list_nth(comparisons, i)));
    NullableDatum value{};
    value.value = pg::call([&] {
      return ExecEvalExprSwitchContext(static_cast<ExprState*>(list_nth(values, i)), context, &value.isnull);
    });
    const NumberSet numbers = numbers_that_meet(comparison, value);
    if (comparison.origin == Origin::Partition) {
      selection.partitions.intersect(numbers);
    } else if (comparison.origin == Origin::Offset) {
      selection.offsets.intersect(numbers);
    } else if (selection.times) {
      selection.times->intersect(numbers);
    } else {
      selection.times = numbers;
    }
  }
  return selection;
}

}  // namespace kafka_stream::fdw
