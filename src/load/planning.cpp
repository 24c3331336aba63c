#include "load/planning.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

extern "C" {
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/plancat.h"
#include "optimizer/planmain.h"
#include "optimizer/planner.h"
#include "utils/selfuncs.h"
}

namespace kafka_stream::planning {
namespace {

bool is_steering = false;
size_t bounded = 0;
// Through one, TimescaleDB misses rows of compressed chunks before 2.25, and can crash before 2.28.1.
bool allows_bitmap_scan = true;

get_relation_info_hook_type previous_relation_hook = nullptr;
get_relation_stats_hook_type previous_statistics_hook = nullptr;
planner_hook_type previous_planner = nullptr;

// The planner would rather scan a table that it takes for small, which the batch itself may be about to make
// large.
void enlarge_relation(PlannerInfo* root, Oid relation, bool is_parent, RelOptInfo* info) {
  if (previous_relation_hook != nullptr) previous_relation_hook(root, relation, is_parent, info);
  if (!is_steering || is_parent) return;
  info->pages = std::max<BlockNumber>(info->pages, 10'000);
  info->tuples = std::max(info->tuples, 1e6) / std::pow(DEFAULT_RANGE_INEQ_SEL, bounded);
}

// Nor may a KeyRange make it look small again, as one beyond the values in its statistics would. With those
// hidden, each range is taken to keep a fixed share of the rows, which the table's size makes up for.
bool hide_statistics(PlannerInfo* root, RangeTblEntry* table, AttrNumber column, VariableStatData* found) {
  if (is_steering && bounded > 0) {
    // Not every caller has cleared these.
    found->statsTuple = nullptr;
    found->freefunc = nullptr;
    return true;
  }
  return previous_statistics_hook != nullptr && previous_statistics_hook(root, table, column, found);
}

// What a database tuned for reports might have changed, with PostgreSQL's defaults.
struct Settings {
  std::array<std::pair<bool*, bool>, 8> methods{{{&enable_nestloop, true},
                                                 {&enable_bitmapscan, allows_bitmap_scan},
                                                 {&enable_indexscan, true},
                                                 {&enable_indexonlyscan, true},
                                                 {&enable_seqscan, true},
                                                 {&enable_sort, true},
                                                 {&enable_partition_pruning, true},
                                                 {&enable_partitionwise_join, false}}};
  std::array<std::pair<int*, int>, 2> limits{{{&from_collapse_limit, 8}, {&join_collapse_limit, 8}}};
  std::array<std::pair<double*, double>, 5> costs{{{&seq_page_cost, DEFAULT_SEQ_PAGE_COST},
                                                   {&random_page_cost, DEFAULT_RANDOM_PAGE_COST},
                                                   {&cpu_tuple_cost, DEFAULT_CPU_TUPLE_COST},
                                                   {&cpu_index_tuple_cost, DEFAULT_CPU_INDEX_TUPLE_COST},
                                                   {&cpu_operator_cost, DEFAULT_CPU_OPERATOR_COST}}};

  void swap_with_server() {
    for (auto& [variable, value] : methods) std::swap(*variable, value);
    for (auto& [variable, value] : limits) std::swap(*variable, value);
    for (auto& [variable, value] : costs) std::swap(*variable, value);
  }
};

// Plain server code, with nothing to unwind.
PlannedStmt* plan_with_defaults(Query* query, const char* text, int options, ParamListInfo parameters) {
  const volatile planner_hook_type plan = previous_planner != nullptr ? previous_planner : standard_planner;
  if (!is_steering) return plan(query, text, options, parameters);
  Settings settings;
  PlannedStmt* volatile planned = nullptr;
  settings.swap_with_server();
  PG_TRY();
  { planned = plan(query, text, options, parameters); }
  PG_FINALLY();
  { settings.swap_with_server(); }
  PG_END_TRY();
  return planned;
}

}  // namespace

void steer(Engine engine, size_t bounded_columns) {
  [[maybe_unused]] static const bool is_hooked = [] {
    previous_relation_hook = std::exchange(get_relation_info_hook, enlarge_relation);
    previous_statistics_hook = std::exchange(get_relation_stats_hook, hide_statistics);
    previous_planner = std::exchange(planner_hook, plan_with_defaults);
    return true;
  }();
  is_steering = true;
  bounded = bounded_columns;
  allows_bitmap_scan = engine != Engine::Hypertable;
}

void release() {
  is_steering = false;
}

}  // namespace kafka_stream::planning
