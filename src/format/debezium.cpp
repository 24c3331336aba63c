#include "format/debezium.h"

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "base/members.h"
#include "base/text.h"

namespace kafka_stream {
namespace {

using Action = Change::Action;

constexpr std::string_view deleted_field = "__deleted";

Error not_an_event() {
  return Error(sqlstate::data_exception, "message is not a Debezium change event")
      .with_detail(
          R"(An event has "op" beside "before", "after" or "source", or else is a row with "__deleted".)")
      .with_hint(
          R"(Have ExtractNewRecordState rewrite deletes, which adds that field, or unset the option "envelope".)");
}

Action action_of(std::string_view op) {
  switch (op.size() == 1 ? op.front() : '\0') {
    case 'c':
    case 'r':
    case 'u': return Action::Write;
    case 'd': return Action::Delete;
    case 't': return Action::Truncate;
    case 'm': return Action::Nothing;
    default: throw Error(sqlstate::data_exception, concat("change event has unknown \"op\" ", in_quotes(op)));
  }
}

bool is_true(const Value& deleted) {
  if (deleted.kind() == Kind::Boolean) return deleted.truth();
  const std::string_view text = deleted.kind() == Kind::String ? deleted.text() : "";
  if (text == "true" || text == "false") return text == "true";
  throw Error(sqlstate::data_exception, R"(field "__deleted" is neither true nor false)");
}

}  // namespace

bool is_change_event(const Value& record) {
  return member(record, "op").kind() == Kind::String &&
         (find_member(record, "source") != nullptr || find_member(record, "after") != nullptr ||
          find_member(record, "before") != nullptr);
}

Value with_source_time(std::string_view name, const Value& value) {
  if (value.kind() != Kind::Number) return value;
  if (name == "ts_ms") return value.as(Logical::Instant, TimeUnit::Millis);
  if (name == "ts_us") return value.as(Logical::Instant, TimeUnit::Micros);
  return name == "ts_ns" ? value.as(Logical::Instant, TimeUnit::Nanos) : value;
}

Change DebeziumEnvelope::open(const Value& record, Arena& arena) const {
  // A table may well have columns called "op" and "source".
  if (const Value* deleted = find_member(record, deleted_field))
    return open_flattened(record, *deleted, arena);
  if (!is_change_event(record)) throw not_an_event();
  return open_event(record, arena);
}

Change DebeziumEnvelope::open_event(const Value& event, Arena& arena) const {
  Change change;
  change.op = member(event, "op");
  change.action = action_of(change.op.text());
  change.source = member(event, "source");
  if (const Value before = member(event, "before"); before.kind() == Kind::Record) {
    change.before = before;
    mark_placeholders(change.before, arena);
  }
  if (change.action != Action::Write) return change;
  change.after = member(event, "after");
  if (change.after.kind() != Kind::Record) {
    Error error(sqlstate::data_exception,
                concat("change event with \"op\" ", in_quotes(change.op.text()), " has no row in \"after\""));
    if (change.after.kind() == Kind::String) {
      error.hint =
          "For MongoDB, flatten the events with ExtractNewDocumentState, and have it rewrite deletes.";
    }
    throw Error(error);
  }
  change.is_partial = mark_placeholders(change.after, arena);
  return change;
}

// The transformation's add.fields gives the rest of the event as __op, and as __lsn or __source_lsn.
Change DebeziumEnvelope::open_flattened(const Value& record, const Value& deleted, Arena& arena) const {
  const size_t count = record.fields().size();
  auto* columns = arena.allocate_array<Field>(count);
  auto* source = arena.allocate_array<Field>(count);
  Field* next_column = columns;
  Field* next_source = source;
  for (Field field : record.fields()) {
    if (field.name == deleted_field) continue;
    if (field.name.starts_with("__")) {
      constexpr std::string_view prefix = "__source_";
      const bool is_prefixed = field.name.starts_with(prefix);
      const std::string_view name = field.name.substr(is_prefixed ? prefix.size() : 2);
      field.value = with_source_time(name, field.value);
      // Without the prefix, a time is the connector's and not the source's.
      if (is_prefixed || !name.starts_with("ts_")) std::construct_at(next_source++, Field{name, field.value});
    }
    std::construct_at(next_column++, field);
  }

  Change change;
  change.op = member(record, "__op");
  change.source = Value::record({source, next_source});
  change.action = is_true(deleted) ? Action::Delete : Action::Write;
  Value& row = change.action == Action::Delete ? change.before : change.after;
  row = Value::record({columns, next_column});
  change.is_partial = mark_placeholders(row, arena) && change.action == Action::Write;
  return change;
}

bool DebeziumEnvelope::mark_placeholders(Value& row, Arena& arena) const {
  const std::span<const Field> fields = row.fields();
  const auto is_left_out = [this](const Field& field) { return placeholder_.matches(field.value); };
  if (std::none_of(fields.begin(), fields.end(), is_left_out)) return false;
  auto* marked = arena.allocate_array<Field>(fields.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    const Value value = is_left_out(fields[i]) ? Value().as(Logical::Unavailable) : fields[i].value;
    std::construct_at(marked + i, Field{fields[i].name, value});
  }
  row = Value::record({marked, fields.size()});
  return true;
}

}  // namespace kafka_stream
