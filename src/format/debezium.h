#pragma once

#include <string_view>

#include "base/arena.h"
#include "base/options.h"
#include "base/value.h"
#include "format/toast_placeholder.h"

namespace kafka_stream {

// What one of Debezium's events says has happened.
struct Change {
  enum class Action { Write, Delete, Truncate, Nothing };

  Action action = Action::Nothing;
  // Each is a record or null. A field that the source left out is a null marked Logical::Unavailable.
  Value before;
  Value after;
  bool is_partial = false;  // `after` has such a field.
  Value op;
  Value source;
};

// Whether a record has the fields of an event that has not been flattened.
bool is_change_event(const Value& record);

// The option `envelope`.
class DebeziumEnvelope {
 public:
  explicit DebeziumEnvelope(const Options& options) : placeholder_(options.toast_placeholder) {}

  // Throws if the record is no change event.
  Change open(const Value& record, Arena& arena) const;

 private:
  Change open_event(const Value& event, Arena& arena) const;
  Change open_flattened(const Value& record, const Value& deleted, Arena& arena) const;
  // Returns whether the row had any.
  bool mark_placeholders(Value& row, Arena& arena) const;

  ToastPlaceholder placeholder_;
};

// A field of an event's `source`, whose times are instants though no schema says so.
Value with_source_time(std::string_view name, const Value& value);

}  // namespace kafka_stream
