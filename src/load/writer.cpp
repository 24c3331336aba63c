#include "load/writer.h"

#include <algorithm>
#include <cstring>

#include "base/fault.h"
#include "load/defaults.h"
#include "load/refusals.h"
#include "load/screen.h"
#include "pg/transaction.h"

namespace kafka_stream {
namespace {

constexpr uint32_t most_versions_of_a_row = 200;

// Calls `use` with each longest run of consecutive rows that are alike.
template <typename Alike, typename Use>
void for_each_run(Rows rows, Alike alike, Use use) {
  while (!rows.empty()) {
    const auto end =
        std::find_if(rows.begin() + 1, rows.end(), [&](const Row* row) { return !alike(rows.front(), row); });
    use(Rows(rows.begin(), end));
    rows = {end, rows.end()};
  }
}

template <typename Use>
void for_each_shape(Rows rows, size_t column_count, Use use) {
  for_each_run(
      rows,
      [&](const Row* left, const Row* right) {
        return std::memcmp(left->presence, right->presence, Row::presence_bytes(column_count)) == 0;
      },
      use);
}

bool has_delete(Rows rows) {
  return std::any_of(rows.begin(), rows.end(),
                     [](const Row* row) { return row->operation != Operation::Write; });
}

bool needs_stored(const Row* row) {
  return row->needs_stored;
}

}  // namespace

Writer::Writer(const TargetTable& target, const StreamSpec& spec, const std::optional<Key>& key,
               RowBuilder& builder, const WriteRules& rules)
    : target_(target),
      spec_(spec),
      key_(key),
      rules_(rules),
      row_width_(builder.row_width()),
      table_(target, spec, key),
      recomputer_(target, spec, key, builder),
      required_(target, table_.statements().version_column()) {}

void Writer::write_many(Rows rows) {
  message_in_progress_ = nullptr;
  if (!target_.traits.has_after_row_trigger) return write(rows, false);
  for_each_run(
      rows, [](const Row* left, const Row* right) { return left->message == right->message; },
      [&](Rows message) {
        message_in_progress_ = message.front();
        write(message, false);
      });
}

void Writer::write_message(Rows rows) {
  write(rows, true);
}

void Writer::write(Rows rows, bool is_alone) {
  if (rows.empty()) return;
  arena_.reset();
  table_.begin();
  // A trigger or `then` may rely on deferral, which the last write's check has ended.
  if (constraints_are_immediate_) pg::set_constraints_deferred(true);
  // A truncate or a move concerns more than one key, so no row may pass it.
  const auto is_barrier = [](const Row* row) {
    return row->operation == Operation::Truncate || row->operation == Operation::Move;
  };
  while (!rows.empty()) {
    size_t count = std::find_if(rows.begin(), rows.end(), is_barrier) - rows.begin();
    if (count > 0) {
      write_run(rows.first(count), is_alone);
    } else if (rows.front()->operation == Operation::Truncate) {
      truncate();
      count = 1;
    } else {
      move(*rows[0], *rows[1], is_alone);
      count = 2;
    }
    rows = rows.subspan(count);
    if (!rows.empty()) check_between_messages(is_alone);
  }
  table_.finish();
  check_deferred();
}

void Writer::write_run(Rows rows, bool is_alone) {
  if (key_ && (spec_.mode != Mode::Insert || has_delete(rows))) {
    write_keyed(rows, *key_, is_alone);
  } else {
    insert(rows, is_alone);
  }
}

void Writer::check_between_messages(bool is_alone) {
  if (!target_.traits.has_deferrable_constraint || is_alone || !spec_.options.then.empty() ||
      rules_.in_users_transaction)
    return;
  check_deferred();
  pg::set_constraints_deferred(true);
}

void Writer::check_deferred() {
  if (rules_.in_users_transaction) return;
  constraints_are_immediate_ = true;
  pg::set_constraints_deferred(false);
}

void Writer::write_keyed(Rows rows, const Key& key, bool is_alone) {
  const Traits& traits = target_.traits;
  if (!is_alone && expects_only_new_keys(rows, key)) {
    // It stays set if the insert fails.
    has_met_stored_key_ = true;
    insert(rows, false);
    has_met_stored_key_ = false;
    return;
  }
  const Merger merger(target_, spec_, arena_);
  const Groups groups = traits.notices_order || traits.has_deferrable_index
                            ? split_in_order(rows, key, traits.has_deferrable_index ? 1 : SIZE_MAX)
                            : split_into_rounds(rows, key, can_merge(rows) ? &merger : nullptr);
  for (const std::vector<const Row*>& group : groups) {
    if (&group != &groups.front()) check_between_messages(is_alone);
    if (group.front()->operation == Operation::Delete) {
      remove(group);
    } else if (spec_.mode == Mode::Insert) {
      insert(group, is_alone);
    } else {
      has_met_stored_key_ |= apply(group, is_alone) > 0 && !is_alone;
    }
  }
}

// If the guess is wrong, about a stored key or a repeat among these rows, the index refuses the insert.
bool Writer::expects_only_new_keys(Rows rows, const Key& key) const {
  return rules_.expects_new_keys && !has_met_stored_key_ && spec_.mode != Mode::Insert && key.is_arbiter &&
         !target_.traits.notices_order && !target_.traits.has_deferrable_index && !target_.traits.has_heirs &&
         !has_delete(rows) && std::none_of(rows.begin(), rows.end(), needs_stored);
}

size_t Writer::apply(Rows rows, bool is_alone) {
  // Where every row that is found is updated, the update itself tells which keys are new.
  const auto is_updated_if_found = [&](const Row* row) {
    return table_.statements().has_change(*row) && !recomputer_.is_needed_for(*row);
  };
  if (!target_.traits.notices_order && !table_.statements().is_conditional() &&
      std::all_of(rows.begin(), rows.end(), is_updated_if_found)) {
    const Sorted updated = update(rows);
    insert(updated.missed, is_alone);
    return updated.hit.size();
  }
  const Sorted found = table_.find(rows);
  if (!target_.traits.notices_order) {
    update_found(found.hit, is_alone);
    insert(found.missed, is_alone);
    return found.hit.size();
  }
  auto next_hit = found.hit.begin();
  for (auto start = rows.begin(); start != rows.end();) {
    const auto is_hit = [&](auto row) { return next_hit != found.hit.end() && *next_hit == *row; };
    auto end = start;
    if (is_hit(start)) {
      for (; end != rows.end() && is_hit(end); ++next_hit) ++end;
      // A trigger can fire for just the columns that a statement sets.
      for_each_shape({start, end}, target_.columns.size(), [&](Rows run) { update_found(run, is_alone); });
    } else {
      while (end != rows.end() && !is_hit(end)) ++end;
      insert({start, end}, is_alone);
    }
    start = end;
  }
  return found.hit.size();
}

void Writer::update_found(Rows rows, bool is_alone) {
  if (spec_.mode == Mode::Ignore) return;
  std::vector<const Row*> changes;
  std::copy_if(rows.begin(), rows.end(), std::back_inserter(changes),
               [&](const Row* row) { return table_.statements().has_change(*row); });
  // A row that the update passed over may have been deleted since it was found.
  const Sorted passed_over = table_.find(update(changes).missed);
  if (target_.traits.has_row_security && !target_.is_view &&
      !table_.find(passed_over.hit, true).missed.empty()) {
    throw forbidden_by_policy("update", target_);
  }
  insert(passed_over.missed, is_alone);
}

Sorted Writer::update(Rows rows) {
  if (rows.empty()) return {};
  const std::vector<const Row*> changes = recomputer_.for_update(rows, table_, arena_);
  Sorted sorted = table_.update(changes);
  if (!rules_.may_overwrite && !sorted.hit.empty()) {
    throw Error(sqlstate::would_overwrite, "its key exists, and the stored row may be newer")
        .with_hint("To change that row, retry with overwrite => true.");
  }
  // What is inserted is the row as it came.
  size_t index = 0;
  for (const Row*& missed : sorted.missed) {
    while (changes[index] != missed) ++index;
    missed = rows[index];
  }
  return sorted;
}

void Writer::insert(Rows rows, bool is_alone) {
  if (const auto partial = std::find_if(rows.begin(), rows.end(), needs_stored); partial != rows.end()) {
    message_in_progress_ = *partial;
    throw nothing_stored();
  }
  // A round is in the order of its keys, but serial numbers should follow that of the messages, which is the
  // order of their rows in memory.
  std::vector<const Row*> in_message_order;
  if (!std::is_sorted(rows.begin(), rows.end(), std::less())) {
    in_message_order.assign(rows.begin(), rows.end());
    std::sort(in_message_order.begin(), in_message_order.end(), std::less());
    rows = in_message_order;
  }
  // The key can turn out to exist after all: another session may have just inserted it, or it may be known
  // only once a trigger has run or its column has been generated.
  const auto is_generated = [&](const Key::Part& part) { return target_.columns[part.column].generated; };
  const bool resolves_conflicts =
      key_ && key_->is_arbiter && spec_.mode != Mode::Insert && rules_.may_overwrite &&
      !target_.traits.has_rules &&
      (is_alone || std::any_of(key_->parts.begin(), key_->parts.end(), is_generated));
  // Only the server can find a view's defaults, which it does for the columns that a statement leaves out.
  if (!resolves_conflicts && !target_.is_view) return table_.insert(rows, false);
  // One statement cannot resolve two conflicts over one key, nor compute a column from the row that it meets.
  const auto is_complete = [&](const Row* row) { return !recomputer_.is_needed_for(*row); };
  for_each_shape(rows, target_.columns.size(), [&](Rows run) {
    const size_t step = resolves_conflicts && is_alone ? 1 : run.size();
    for (; !run.empty(); run = run.subspan(step)) {
      const Rows part = run.first(step);
      table_.insert(part, resolves_conflicts && std::all_of(part.begin(), part.end(), is_complete));
    }
  });
}

bool Writer::can_merge(Rows rows) const {
  return !target_.traits.notices_versions && !table_.statements().has_rest_column() &&
         !table_.statements().version_column() && rules_.may_overwrite &&
         std::none_of(rows.begin(), rows.end(), [&](const Row* row) {
           return row->operation == Operation::Write && recomputer_.is_needed_for(*row);
         });
}

size_t Writer::affordable(Rows rows) const {
  if (!key_ || (!has_delete(rows) && (spec_.mode == Mode::Insert || can_merge(rows)))) return rows.size();
  // Deferred constraints are checked only after `then`, when a later version would have hidden an earlier
  // one.
  const bool hides_versions = target_.traits.has_deferrable_constraint && !spec_.options.then.empty();
  return rows_within_repeats(rows, *key_, hides_versions ? 1 : most_versions_of_a_row);
}

std::vector<const Row*> Writer::screen(const Error& refusal, Rows rows) {
  std::vector<const Row*> writes;
  std::copy_if(rows.begin(), rows.end(), std::back_inserter(writes),
               [](const Row* row) { return row->operation == Operation::Write; });
  std::vector<const Row*> suspects;
  try {
    pg::in_subtransaction([&] {
      suspects = screen_rows(refusal, writes, target_, table_.feed(),
                             key_ && spec_.mode != Mode::Insert ? &*key_ : nullptr);
    });
  } catch (const Error& error) {
    // The owner need not be able to read the table, and a check can raise an error of its own.
    if (error.sqlstate == sqlstate::query_canceled) throw;
  }
  return suspects;
}

void Writer::check_defaults(const Error& refusal, Rows rows) {
  if (refusal.sqlstate != sqlstate::out_of_range) return;
  const Shape shape(rows, target_.columns.size());
  std::set<int> given;
  for (size_t column = 0; column < target_.columns.size(); ++column) {
    if (shape.all_have(column)) given.insert(static_cast<int>(column) + 1);
  }
  require_defaults_in_range(target_.relation, given);
}

}  // namespace kafka_stream
