#include "rows/transform.h"

#include <algorithm>

#include "base/text.h"

namespace kafka_stream {
namespace {

template <typename Work>
auto blaming_column(const Target& target, Work work) {
  try {
    return work();
  } catch (Error& error) {
    error.column = target.name;
    throw;
  }
}

template <typename Work>
auto blaming_filter(Work work) {
  try {
    return work();
  } catch (Error& error) {
    error.message = concat("option \"filter\": ", error.message);
    throw;
  }
}

void check_inputs(const Expression& expression, const Targets& targets, bool may_read_computed) {
  for (const size_t input : expression.inputs()) {
    const Target& target = targets.all[input];
    if (!target.generated && (may_read_computed || target.feed != Target::Feed::Expression)) continue;
    throw Error(sqlstate::invalid_parameter,
                concat("expression cannot use ", in_quotes(target.name), ", which is ",
                       target.generated ? "generated" : "itself computed"))
        .with_hint(
            "Use mapped columns, or helper fields: mapping entries with a \"type\" and a name of their own.");
  }
}

}  // namespace

Transform::Transform(const StreamSpec& spec, const Targets& targets) : targets_(targets) {
  for (size_t i = 0; i < targets.all.size(); ++i) {
    const Target& target = targets.all[i];
    if (target.feed != Target::Feed::Expression) continue;
    blaming_column(target, [&] {
      computed_.push_back({i, Expression::for_target(targets, target)});
      check_inputs(computed_.back().expression, targets, false);
    });
  }
  if (!spec.options.filter) return;
  blaming_filter([&] {
    const Expression& filter =
        filter_.emplace(Expression::condition(*spec.options.filter, spec.filter_search_path, targets));
    check_inputs(filter, targets, true);
    filter_reads_computed_ = std::any_of(filter.inputs().begin(), filter.inputs().end(), [&](size_t input) {
      return targets.all[input].feed == Target::Feed::Expression;
    });
  });
}

std::vector<ComputedColumn> Transform::computed_columns() const {
  std::vector<ComputedColumn> columns;
  for (const Computed& computed : computed_) {
    if (computed.target < targets_.column_count)
      columns.push_back({computed.target, computed.expression.inputs()});
  }
  return columns;
}

NullableDatum Transform::compute(size_t column, const Row& row, Arena& arena) {
  const auto found = std::find_if(computed_.begin(), computed_.end(),
                                  [&](const Computed& computed) { return computed.target == column; });
  return blaming_column(targets_.all[column], [&] { return found->expression.evaluate(row, arena); });
}

bool Transform::passes_filter(const Row& row, Arena& arena) {
  if (!filter_) return true;
  const NullableDatum verdict = blaming_filter([&] { return filter_->evaluate(row, arena); });
  return !verdict.isnull && DatumGetBool(verdict.value);
}

bool Transform::run(Row& row, Arena& arena) {
  if (!filter_reads_computed_ && !passes_filter(row, arena)) return false;
  for (Computed& computed : computed_) {
    row.set(computed.target, blaming_column(targets_.all[computed.target],
                                            [&] { return computed.expression.evaluate(row, arena); }));
  }
  return !filter_reads_computed_ || passes_filter(row, arena);
}

}  // namespace kafka_stream
