#pragma once

#include "pg/server.h"

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/arena.h"
#include "base/error.h"
#include "base/stream_spec.h"
#include "base/value.h"

namespace kafka_stream {

enum class Operation : uint8_t {
  Write,
  Delete,
  Truncate,
  Move,    // A Delete whose stored values go on to the next row, where that has none of its own.
  NewKey,  // After a Move: a Write of just a key, which is left out if the Move found no row.
};

enum class Verdict : uint8_t { Loaded, Skipped, Rejected };

// Columns are indexed by attribute number less one, dropped ones included. Helper fields follow them.
struct Row {
  Datum* values;
  bool* nulls;
  // One bit a column: the message supplied it, or `expr` computed it. An absent column holds its default if
  // that is not volatile, and otherwise NULL, but it is the writer that decides what is stored.
  uint8_t* presence;
  uint32_t message;  // Its index in the batch.
  Operation operation;
  // The source left out a value because it was unchanged, so the row can update but not be inserted.
  bool needs_stored = false;

  static constexpr size_t presence_bytes(size_t columns) { return (columns + 7) / 8; }
  bool has(size_t column) const { return (presence[column / 8] >> (column % 8) & 1) != 0; }

  // Stores a value and marks it present.
  // NOLINTNEXTLINE(readability-make-member-function-const)
  void set(size_t column, NullableDatum datum) {
    values[column] = datum.value;
    nulls[column] = datum.isnull;
    presence[column / 8] |= 1U << (column % 8);
  }

  // NOLINTNEXTLINE(readability-make-member-function-const)
  void unset(size_t column) { presence[column / 8] &= ~(1U << (column % 8)); }
};

struct InferredUnit {
  std::string column;
  TimeUnit unit;
  uint32_t message;  // The one that fixed it.
};

// A column that a new field needs.
struct NewColumn {
  MappingEntry entry;
  std::string type;
};

// The rows of consecutive messages, and what became of each message. Datums live in `arena` or in the memory
// context that was current when it was built.
struct RowBatch {
  std::vector<Row> rows;  // In message order.
  std::vector<Verdict> verdicts;
  std::vector<uint32_t> first_rows{0};  // For each message, and one more for the end.
  std::map<uint32_t, Error> rejections;
  // Set if the message after the last verdict must stop the stream, and not become a dead letter.
  std::optional<Error> halt;
  std::vector<InferredUnit> inferred_units;
  std::set<std::string> unmapped_fields;  // At most 100, each clipped to 100 bytes.
  // If there are any, the batch is empty, as its first message needs them.
  std::vector<NewColumn> new_columns;
  Arena arena;

  size_t message_count() const { return verdicts.size(); }

  void clear() {
    rows.clear();
    verdicts.clear();
    first_rows = {0};
    rejections.clear();
    halt.reset();
    inferred_units.clear();
    unmapped_fields.clear();
  }

  std::span<const Row> rows_of(size_t first_message, size_t end_message) const {
    return {rows.data() + first_rows[first_message], rows.data() + first_rows[end_message]};
  }
};

}  // namespace kafka_stream
