#include "load/table.h"

#include <numeric>

#include "base/text.h"
#include "load/bulk_insert.h"

namespace kafka_stream {
namespace {

NullableDatum column_of(const SPITupleTable& result, uint64 row, size_t column) {
  NullableDatum datum{};
  datum.value = SPI_getbinval(result.vals[row], result.tupdesc, static_cast<int>(column) + 1, &datum.isnull);
  return datum;
}

size_t fed_index(const SPITupleTable& result, uint64 row) {
  return DatumGetUInt32(column_of(result, row, 0).value);
}

void free_result(SPITupleTable* result) {
  if (result != nullptr) pg::call([&] { SPI_freetuptable(result); });
}

}  // namespace

// Some of the rows that one call was given.
struct Table::Part {
  std::vector<const Row*> rows;
  std::vector<size_t> places;  // Where each was among them all.

  void add(Rows all, size_t place) {
    rows.push_back(all[place]);
    places.push_back(place);
  }

  static Part whole(Rows all) {
    Part part{{all.begin(), all.end()}, std::vector<size_t>(all.size())};
    std::iota(part.places.begin(), part.places.end(), 0);
    return part;
  }
};

Table::Table(const TargetTable& target, const StreamSpec& spec, const std::optional<Key>& key)
    : target_(target),
      has_follow_up_(!spec.options.then.empty()),
      statements_(target, spec, key),
      feed_(target),
      follow_up_(target, spec, key) {}

SPIPlanPtr Table::plan(const std::string& name, const Text& sql, const std::vector<pg::Parameter>& bounds) {
  auto found = plans_.find(name);
  if (found == plans_.end()) {
    const std::string text = sql();
    found = plans_.emplace(name, text.empty() ? nullptr : feed_.prepare(text, bounds)).first;
  }
  return found->second;
}

SPITupleTable* Table::run(const std::string& name, const Text& sql, Rows rows,
                          const std::vector<pg::Parameter>& bounds) {
  SPIPlanPtr statement = plan(name, sql, bounds);
  if (statement == nullptr) return nullptr;
  feed_.execute(statement, rows, bounds);
  return SPI_tuptable;
}

SPITupleTable* Table::run_join(const std::string& name, const Text& sql, Rows rows) {
  return rows.empty() ? nullptr : run(name, sql, rows, statements_.range().parameters(rows));
}

void Table::dispose_of(SPITupleTable* returned, Operation operation) {
  if (returned == nullptr || !has_follow_up_) return free_result(returned);
  follow_up_.note_rows(*returned, operation);
  kept_results_.push_back(returned);
}

std::vector<Table::Part> Table::parts_to_change(Rows rows) {
  if (target_.engine == Engine::Hypertable && !target_.is_view && rows.size() > 1)
    return parts_by_chunk(rows);
  if (!is_citus(target_.engine) || !target_.traits.notices_order) return {Part::whole(rows)};
  // A node joins rows in whatever order it likes.
  std::vector<Part> parts(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) parts[i].add(rows, i);
  return parts;
}

// One range over an old key and a new one would have every chunk between them decompressed.
std::vector<Table::Part> Table::parts_by_chunk(Rows rows) {
  SPITupleTable* located = run_join(
      "w", [&] { return statements_.locate(); }, rows);
  std::vector<Oid> chunks(rows.size(), InvalidOid);
  for (uint64 i = 0; i < located->numvals; ++i)
    chunks.at(fed_index(*located, i)) = DatumGetObjectId(column_of(*located, i, 1).value);
  free_result(located);

  std::vector<Part> parts;
  std::map<Oid, size_t> open_parts;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!OidIsValid(chunks[i])) continue;
    if (!open_parts.contains(chunks[i])) {
      if (target_.traits.notices_order) open_parts.clear();
      open_parts[chunks[i]] = parts.size();
      parts.emplace_back();
    }
    parts[open_parts[chunks[i]]].add(rows, i);
  }
  return parts;
}

Sorted Table::sort_out(Rows rows, const std::vector<Part>& parts,
                       const std::function<SPITupleTable*(Rows)>& ask,
                       const std::function<void(SPITupleTable*)>& dispose) {
  std::vector<bool> is_hit(rows.size());
  for (const Part& part : parts) {
    SPITupleTable* returned = ask(part.rows);
    for (uint64 i = 0; returned != nullptr && i < returned->numvals; ++i)
      is_hit[part.places.at(fed_index(*returned, i))] = true;
    dispose(returned);
  }
  Sorted sorted;
  for (size_t i = 0; i < rows.size(); ++i) (is_hit[i] ? sorted.hit : sorted.missed).push_back(rows[i]);
  return sorted;
}

void Table::insert(Rows rows, bool resolving_conflicts) {
  if (rows.empty()) return;
  const Shape shape(rows, target_.columns.size());
  const bool returns = expects_errors_ && is_citus(target_.engine);
  const std::string name = concat(resolving_conflicts ? 'c' : 'i', returns ? "r" : "", shape.name());
  const auto sql = [&] { return statements_.insert(shape, resolving_conflicts, returns); };
  if (rows.size() >= fewest_rows_in_bulk && !resolving_conflicts && !has_follow_up_ &&
      target_.engine == Engine::Plain) {
    if (select_indexes_ == nullptr)
      select_indexes_ = pg::prepare(concat("SELECT fed.n FROM ", RowFeed::source), {});
    if (try_bulk_insert(plan(name, sql, {}), select_indexes_, target_, shape, feed_, rows)) return;
  }
  dispose_of(run(name, sql, rows, {}), Operation::Write);
}

Sorted Table::update(Rows rows) {
  const Shape shape(rows, target_.columns.size());
  const auto sql = [&] { return statements_.update(shape); };
  return sort_out(
      rows, parts_to_change(rows), [&](Rows part) { return run_join(concat('u', shape.name()), sql, part); },
      [&](SPITupleTable* returned) { dispose_of(returned, Operation::Write); });
}

void Table::remove(Rows rows) {
  const auto sql = [&] { return statements_.remove(); };
  for (const Part& part : parts_to_change(rows)) dispose_of(run_join("d", sql, part.rows), Operation::Delete);
}

void Table::remove_all() {
  pg::execute_without_result(pg::prepare(statements_.remove_all(), {}));
  follow_up_.forget_rows();
}

SPITupleTable* Table::select(Rows rows, const std::vector<size_t>& columns, bool locks) {
  const std::string list = join(columns, ",");
  const auto touch = [&] { return statements_.touch(columns); };
  // Citus has no SELECT that locks rows in several shards.
  if (locks && target_.engine == Engine::CitusSharded) return run_join("t" + list, touch, rows);
  // Compressed rows cannot be locked. An UPDATE decompresses its range even if it is fed nothing.
  if (locks && target_.engine == Engine::Hypertable && !rows.empty())
    free_result(run("t" + list, touch, {}, statements_.range().parameters(rows)));
  return run_join((locks ? "l" : "f") + list, [&] { return statements_.find(columns, locks); }, rows);
}

Sorted Table::find(Rows rows, bool to_update) {
  return sort_out(
      rows, to_update ? parts_to_change(rows) : std::vector{Part::whole(rows)},
      [&](Rows part) { return select(part, {}, to_update); }, free_result);
}

void Table::read_stored(Rows rows, const std::vector<size_t>& columns,
                        const std::function<void(size_t, std::span<const NullableDatum>)>& use) {
  std::vector<NullableDatum> stored(columns.size());
  for (const Part& part : parts_to_change(rows)) {
    SPITupleTable* returned = select(part.rows, columns, !target_.is_view);
    if (returned == nullptr) continue;
    kept_results_.push_back(returned);
    for (uint64 i = 0; i < returned->numvals; ++i) {
      for (size_t column = 0; column < columns.size(); ++column)
        stored[column] = column_of(*returned, i, column + 1);
      use(part.places.at(fed_index(*returned, i)), stored);
    }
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
