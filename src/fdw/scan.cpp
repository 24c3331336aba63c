// The callbacks that plan, run and explain a scan.

#include "fdw/scan.h"

#include "fdw/pushdown.h"
#include "fdw/row_scan.h"
#include "pg/guard.h"

extern "C" {
#include "commands/explain.h"
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif
#include "executor/executor.h"
#include "foreign/fdwapi.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "storage/ipc.h"
#include "utils/rel.h"
}

namespace kafka_stream::fdw {
namespace {

// Planning asks no broker, so these are guesses. They keep a topic from being read once for each row of a
// join.
constexpr double assumed_rows = 100'000;
constexpr Cost connection_cost = 1000;
constexpr double tuples_per_message = 5;

// It lives in the query's memory context, whose end frees the rows however the query ends.
struct ScanState {
  MemoryContextCallback cleanup;
  RowScan* rows;
  List* values;
  bool has_started;
  bool is_reading;
};

void free_rows(void* ended) {
  const auto* state = static_cast<ScanState*>(ended);
  // A FATAL error unwinds no stack, so another thread may still be decoding the scan's messages.
  if (proc_exit_inprogress && state->is_reading) return;
  delete state->rows;
}

ForeignScan* plan_of(ForeignScanState* node) {
  return castNode(ForeignScan, node->ss.ps.plan);
}

void estimate_size(PlannerInfo* root, RelOptInfo* relation, Oid /*table*/) {
  relation->tuples = assumed_rows;
  relation->rows = clamp_row_est(
      assumed_rows * clauselist_selectivity(root, relation->baserestrictinfo, 0, JOIN_INNER, nullptr));
}

void add_paths(PlannerInfo* root, RelOptInfo* relation, Oid /*table*/) {
  const Cost startup = connection_cost + relation->baserestrictcost.startup;
  const Cost total =
      startup + assumed_rows * (tuples_per_message * cpu_tuple_cost + relation->baserestrictcost.per_tuple);
  ForeignPath* path = create_foreignscan_path(root, relation, nullptr, relation->rows,
#if PG_VERSION_NUM >= 180000
                                              0,
#endif
                                              startup, total, NIL, relation->lateral_relids, nullptr,
#if PG_VERSION_NUM >= 170000
                                              NIL,
#endif
                                              NIL);
  add_path(relation, &path->path);
}

ForeignScan* make_plan(PlannerInfo* /*root*/, RelOptInfo* relation, Oid table, ForeignPath* /*path*/,
                       List* targets, List* restrictions, Plan* outer) {
  List* clauses = extract_actual_clauses(restrictions, false);
  const PushedConditions pushed =
      pg::entry([&] { return push_down(describe_table(table), relation->relid, clauses); });
  auto* expressions = static_cast<List*>(copyObjectImpl(pushed.values));
  return make_foreignscan(targets, clauses, relation->relid, expressions, pushed.comparisons, NIL, NIL,
                          outer);
}

// A recheck of a row that another transaction changed has an executor state of its own.
const EState* statement_of(const EState* state) {
  while (state->es_epq_active != nullptr) state = state->es_epq_active->parentestate;
  return state;
}

void begin(ForeignScanState* node, int flags) {
  EState* executor = node->ss.ps.state;
  const ForeignScan* plan = plan_of(node);
  auto* state = static_cast<ScanState*>(MemoryContextAllocZero(executor->es_query_cxt, sizeof(ScanState)));
  state->cleanup.func = free_rows;
  state->cleanup.arg = state;
  MemoryContextRegisterResetCallback(executor->es_query_cxt, &state->cleanup);
  state->values = ExecInitExprList(plan->fdw_exprs, &node->ss.ps);
  node->fdw_state = state;
  pg::entry([&] {
    TopicTable table = describe_table(RelationGetRelid(node->ss.ss_currentRelation));
    const catalog::Profile profile = profile_of(table, user_of(executor, plan->scan.scanrelid));
    if ((flags & EXEC_FLAG_EXPLAIN_ONLY) != 0) return;
#if PG_VERSION_NUM < 170000
    // Conversion needs subtransactions, which these versions forbid while any part of a plan runs in
    // parallel.
    executor->es_plannedstmt->parallelModeNeeded = false;
#endif
    state->rows = new RowScan(std::move(table), profile, RelationGetDescr(node->ss.ss_currentRelation),
                              statement_of(executor));
  });
}

TupleTableSlot* iterate(ForeignScanState* node) {
  auto* state = static_cast<ScanState*>(node->fdw_state);
  TupleTableSlot* slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);
  state->is_reading = true;
  const Row* row = pg::entry([&] {
    // Not sooner, as parameters get their values only now.
    if (!std::exchange(state->has_started, true))
      state->rows->start(
          select_messages(plan_of(node)->fdw_private, state->values, node->ss.ps.ps_ExprContext));
    return state->rows->next();
  });
  state->is_reading = false;
  if (row == nullptr) return slot;
  std::copy_n(row->values, slot->tts_tupleDescriptor->natts, slot->tts_values);
  std::copy_n(row->nulls, slot->tts_tupleDescriptor->natts, slot->tts_isnull);
  return ExecStoreVirtualTuple(slot);
}

void rescan(ForeignScanState* node) {
  static_cast<ScanState*>(node->fdw_state)->has_started = false;
}

void end(ForeignScanState* node) {
  delete std::exchange(static_cast<ScanState*>(node->fdw_state)->rows, nullptr);
}

void explain(ForeignScanState* node, ExplainState* output) {
  const char* topic = pg::entry([&] {
    const TopicTable table = describe_table(RelationGetRelid(node->ss.ss_currentRelation));
    return pg::call([&] { return pstrdup(table.topic.c_str()); });
  });
  ExplainPropertyText("Kafka Topic", topic, output);
  const List* comparisons = plan_of(node)->fdw_private;
  if (comparisons != NIL) {
    const char* conditions = pg::entry([&] {
      const std::string text = describe_conditions(comparisons, plan_of(node)->fdw_exprs);
      return pg::call([&] { return pstrdup(text.c_str()); });
    });
    ExplainPropertyText("Pushed Down", conditions, output);
  }
  const RowScan* rows = static_cast<ScanState*>(node->fdw_state)->rows;
  if (!output->analyze || rows == nullptr) return;
  ExplainPropertyInteger("Messages Read", nullptr, rows->messages_read(), output);
  ExplainPropertyInteger("Bad Messages Skipped", nullptr, rows->messages_skipped(), output);
}

}  // namespace

void add_scan_callbacks(FdwRoutine& routine) {
  routine.GetForeignRelSize = estimate_size;
  routine.GetForeignPaths = add_paths;
  routine.GetForeignPlan = make_plan;
  routine.BeginForeignScan = begin;
  routine.IterateForeignScan = iterate;
  routine.ReScanForeignScan = rescan;
  routine.EndForeignScan = end;
  routine.ExplainForeignScan = explain;
}

}  // namespace kafka_stream::fdw
