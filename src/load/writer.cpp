#include "load/writer.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"

extern "C" {
#include "commands/trigger.h"
}

namespace kafka_stream {
namespace {

void set_constraints_deferred(bool deferred) {
  pg::call([&] {
    ConstraintsSetStmt* statement = makeNode(ConstraintsSetStmt);
    statement->deferred = deferred;
    AfterTriggerSetState(statement);
  });
}

}  // namespace

void Writer::write(std::span<const Row* const> rows) {
  if (rows.empty()) return;
  if (constraints_are_immediate_) set_constraints_deferred(true);
  const size_t presence_bytes = Row::presence_bytes(target_.columns.size());
  while (!rows.empty()) {
    // Only the server can find a view's defaults, which it does for the columns that a statement leaves out.
    const auto end =
        !target_.is_view ? rows.end() : std::find_if(rows.begin(), rows.end(), [&](const Row* row) {
          return std::memcmp(row->presence, rows.front()->presence, presence_bytes) != 0;
        });
    insert({rows.begin(), end});
    rows = {end, rows.end()};
  }
  set_constraints_deferred(false);
  constraints_are_immediate_ = true;
}

void Writer::insert(std::span<const Row* const> rows) {
  std::vector<uint8_t> supplied(Row::presence_bytes(target_.columns.size()));
  for (const Row* row : rows) {
    for (size_t i = 0; i < supplied.size(); ++i) supplied[i] |= row->presence[i];
  }
  const Row any_row{nullptr, nullptr, supplied.data(), 0, Operation::Write};
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (size_t column = 0; column < target_.columns.size(); ++column) {
    if (!any_row.has(column)) continue;
    names.push_back(pg::quote_name(target_.columns[column].name));
    values.push_back(RowFeed::value_sql(column));
  }
  const std::string list = names.empty() ? "" : concat(" (", join(names, ", "), ")");
  feed_.execute(plan_of(concat("INSERT INTO ", target_.name, list, " SELECT ", join(values, ", "), " FROM ",
                               RowFeed::source)),
                rows);
}

SPIPlanPtr Writer::plan_of(const std::string& sql) {
  SPIPlanPtr& plan = plans_[sql];
  if (plan == nullptr) plan = feed_.prepare(sql);
  return plan;
}

}  // namespace kafka_stream
