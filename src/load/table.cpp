#include "load/table.h"

#include "base/text.h"
#include "load/bulk_insert.h"

namespace kafka_stream {
namespace {

NullableDatum column_of(const SPITupleTable& result, uint64 row, size_t column) {
  NullableDatum datum{};
  datum.value = SPI_getbinval(result.vals[row], result.tupdesc, static_cast<int>(column) + 1, &datum.isnull);
  return datum;
}

Sorted sort_out(Rows rows, const SPITupleTable* returned) {
  std::vector<bool> is_hit(rows.size());
  for (uint64 i = 0; returned != nullptr && i < returned->numvals; ++i) {
    is_hit.at(DatumGetUInt32(column_of(*returned, i, 0).value)) = true;
  }
  Sorted sorted;
  for (size_t i = 0; i < rows.size(); ++i) (is_hit[i] ? sorted.hit : sorted.missed).push_back(rows[i]);
  return sorted;
}

void free_result(SPITupleTable* result) {
  if (result != nullptr) pg::call([&] { SPI_freetuptable(result); });
}

}  // namespace

Table::Table(const TargetTable& target, const StreamSpec& spec, const std::optional<Key>& key)
    : target_(target),
      has_follow_up_(!spec.options.then.empty()),
      statements_(target, spec, key),
      feed_(target),
      follow_up_(target, spec, key) {}

SPIPlanPtr Table::plan(const std::string& name, const std::function<std::string()>& sql) {
  auto found = plans_.find(name);
  if (found == plans_.end()) {
    const std::string text = sql();
    found = plans_.emplace(name, text.empty() ? nullptr : feed_.prepare(text)).first;
  }
  return found->second;
}

SPITupleTable* Table::run(const std::string& name, const std::function<std::string()>& sql, Rows rows) {
  SPIPlanPtr statement = rows.empty() ? nullptr : plan(name, sql);
  if (statement == nullptr) return nullptr;
  feed_.execute(statement, rows);
  return SPI_tuptable;
}

void Table::dispose_of(SPITupleTable* returned, Operation operation) {
  if (returned == nullptr || !has_follow_up_) return free_result(returned);
  follow_up_.note_rows(*returned, operation);
  kept_results_.push_back(returned);
}

void Table::insert(Rows rows, bool resolving_conflicts) {
  const Shape shape(rows, target_.columns.size());
  const std::string name = concat(resolving_conflicts ? 'c' : 'i', shape.name());
  const auto sql = [&] { return statements_.insert(shape, resolving_conflicts); };
  if (rows.size() >= fewest_rows_in_bulk && !resolving_conflicts && !has_follow_up_) {
    if (select_indexes_ == nullptr)
      select_indexes_ = pg::prepare(concat("SELECT fed.n FROM ", RowFeed::source), {});
    if (try_bulk_insert(plan(name, sql), select_indexes_, target_, shape, feed_, rows)) return;
  }
  dispose_of(run(name, sql, rows), Operation::Write);
}

Sorted Table::update(Rows rows) {
  const Shape shape(rows, target_.columns.size());
  SPITupleTable* returned = run(
      concat('u', shape.name()), [&] { return statements_.update(shape); }, rows);
  Sorted sorted = sort_out(rows, returned);
  dispose_of(returned, Operation::Write);
  return sorted;
}

void Table::remove(Rows rows) {
  dispose_of(run(
                 "d", [&] { return statements_.remove(); }, rows),
             Operation::Delete);
}

void Table::remove_all() {
  pg::execute_without_result(pg::prepare(statements_.remove_all(), {}));
  follow_up_.forget_rows();
}

bool Table::shows_any_row() const {
  return pg::execute(pg::prepare(concat("SELECT FROM ", target_.name, " LIMIT 1"), {}), {}) > 0;
}

Sorted Table::find(Rows rows, bool to_update) {
  SPITupleTable* returned = run(
      to_update ? "l" : "f", [&] { return statements_.find({}, to_update); }, rows);
  Sorted sorted = sort_out(rows, returned);
  free_result(returned);
  return sorted;
}

void Table::read_stored(Rows rows, const std::vector<size_t>& columns,
                        const std::function<void(size_t, std::span<const NullableDatum>)>& use) {
  SPITupleTable* returned = run(
      concat('r', join(columns, ",")), [&] { return statements_.find(columns, !target_.is_view); }, rows);
  if (returned == nullptr) return;
  kept_results_.push_back(returned);
  std::vector<NullableDatum> stored(columns.size());
  for (uint64 i = 0; i < returned->numvals; ++i) {
    for (size_t column = 0; column < columns.size(); ++column)
      stored[column] = column_of(*returned, i, column + 1);
    use(DatumGetUInt32(column_of(*returned, i, 0).value), stored);
  }
}

void Table::begin() {
  // If any are left, a rollback has freed them.
  kept_results_.clear();
  follow_up_.forget_rows();
  feed_.forget_progress();
}

void Table::finish() {
  follow_up_.run();
  // SPI looks for a result from its newest.
  for (; !kept_results_.empty(); kept_results_.pop_back()) free_result(kept_results_.back());
}

void Table::check() {
  follow_up_.check();
}

}  // namespace kafka_stream
