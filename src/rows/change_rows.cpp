#include "rows/change_rows.h"

#include <algorithm>
#include <utility>

#include "format/json.h"

namespace kafka_stream {

ChangeRows::ChangeRows(const StreamSpec& spec, RowFiller& filler, Transform& transform, Tombstones* deletes)
    : spec_(spec), filler_(filler), transform_(transform), deletes_(deletes), envelope_(spec.options) {
  if (spec.format != Format::Raw) return;
  throw Error(sqlstate::invalid_parameter, R"(option "envelope" cannot go with format "raw")");
}

void ChangeRows::start_message(const Message& message, std::span<const Value> records) {
  message_ = &message;
  records_ = records;
  deletes_know_message_ = false;
}

void ChangeRows::add_rows(const Value& record, Arena& scratch, RowBatch& batch) {
  const Change change = envelope_.open(record, scratch);
  filler_.set_schemaless(is_schemaless(spec_, record));
  switch (change.action) {
    case Change::Action::Write: return add_write(change, scratch, batch);
    case Change::Action::Delete: return add_delete(change, scratch, batch);
    case Change::Action::Truncate: return add_truncate(batch);
    case Change::Action::Nothing: return;
  }
}

Tombstones& ChangeRows::deletes_for(const Change& change, Arena& scratch) {
  if (!std::exchange(deletes_know_message_, true)) deletes_->start_message(*message_, records_, scratch);
  deletes_->start_change(change, scratch);
  return *deletes_;
}

void ChangeRows::add_write(const Change& change, Arena& scratch, RowBatch& batch) {
  filler_.start_change(change, scratch);
  Row row = filler_.fill(change.after, scratch, batch);
  const bool is_kept = transform_.apply(row, batch.arena);
  // An update can change the target's key, if that is not the key of the source.
  if (deletes_ != nullptr && !change.before.is_null() &&
      deletes_->keys_differ(change.before, change.after, scratch)) {
    if (std::optional<Row> old = deletes_for(change, scratch).row_from(change.before, scratch, batch)) {
      if (is_kept && spec_.mode == Mode::Upsert) old->operation = Operation::Move;
      batch.rows.push_back(*old);
    }
  }
  if (is_kept) batch.rows.push_back(row);
}

void ChangeRows::add_delete(const Change& change, Arena& scratch, RowBatch& batch) {
  if (deletes_ == nullptr) return;
  Tombstones& deletes = deletes_for(change, scratch);
  std::optional<Row> row = deletes.row_from(change.before, scratch, batch);
  if (!row && (!message_->key || records_.size() > 1)) {
    throw Error(sqlstate::null_not_allowed, "delete event names no row")
        .with_detail(R"(Its "before" lacks the target's key, and it has no message key of its own.)")
        .with_hint("Give the source table a primary key, or REPLICA IDENTITY FULL.");
  }
  if (!row) row = deletes.row_from_key(*message_, "delete event", scratch, batch);
  const std::optional<Row> moved = new_key(deletes, scratch, batch);
  if (moved) row->operation = Operation::Move;
  batch.rows.push_back(*row);
  if (moved) batch.rows.push_back(*moved);
}

// A change of the source's key is a delete and then a create, which may leave large values out. So the delete
// moves the row to where the create will find it. That is sound only if the create is sure to follow.
std::optional<Row> ChangeRows::new_key(Tombstones& deletes, Arena& scratch, RowBatch& batch) {
  const auto header = std::find_if(message_->headers.rbegin(), message_->headers.rend(),
                                   [](const Header& each) { return each.name == "__debezium.newkey"; });
  if (header == message_->headers.rend() || spec_.mode != Mode::Upsert || spec_.options.filter ||
      spec_.order == MessageOrder::ByPartition || records_.size() > 1 || deletes.depends_on_message()) {
    return std::nullopt;
  }
  try {
    Value key = parse_json(header->value.value_or(""), scratch);
    TextAllowance allowance(header->value.value_or("").size());
    key = header_json_.unwrap(key, scratch, allowance).value_or(key);
    filler_.set_schemaless(key.logical() != Logical::Typed);
    std::optional<Row> row = deletes.row_from(key, scratch, batch);
    if (row) row->operation = Operation::NewKey;
    return row;
  } catch (const Error& error) {
    // Headers have a converter of their own. If the create needs what is lost here, it will say so.
    if (!error.raised_in.empty()) throw;
    return std::nullopt;
  }
}

void ChangeRows::add_truncate(RowBatch& batch) {
  if (spec_.options.on_truncate == OnTruncate::Skip) return;
  if (spec_.options.on_truncate == OnTruncate::Error) {
    throw Error(sqlstate::data_exception, "the source table was truncated")
        .with_hint(
            R"(Set the option "on_truncate" to "apply" to empty the target, or to "skip" to keep its rows.)");
  }
  if (spec_.order != MessageOrder::Total) throw truncate_needs_one_partition();
  if (deletes_ == nullptr) return;
  batch.rows.push_back(filler_.allocate_row(batch));
  batch.rows.back().operation = Operation::Truncate;
}

Error truncate_needs_one_partition() {
  return Error(sqlstate::invalid_parameter, R"("on_truncate": "apply" needs one topic with one partition)")
      .with_detail("There is no telling which of another partition's changes came before a truncate.");
}

}  // namespace kafka_stream
