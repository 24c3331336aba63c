#pragma once

#include "pg/server.h"

#include <memory>
#include <string>
#include <vector>

#include "convert/extractor.h"
#include "mapping/csv_header.h"
#include "rows/target.h"

namespace kafka_stream::fdw {

// A row that is being written, by attribute number less one.
struct RowView {
  const Datum* values;
  const bool* nulls;
};

// Takes one column's Value from rows.
class ColumnReader {
 public:
  struct Column {
    const Target* target;
    size_t index;
    int dimensions;
    bool is_nullable;
  };

  ColumnReader(const Column& column, Notation notation);
  // For the parts of a message that hold any bytes: Notation::Text, but with a bytea as it is.
  static ColumnReader of_bytes(const Column& column);

  Value read(RowView row, Arena& arena) const;
  bool is_null(RowView row) const { return row.nulls[column_.index]; }
  const std::string& name() const { return column_.target->name; }
  ValueShape shape() const;

 private:
  Column column_;
  std::unique_ptr<Extractor> extractor_;
};

Error error_about(const std::string& column, std::string_view code, std::string message);

// The path of a column's field: its source's if it has one, and otherwise its name.
Path path_of(const Target& target);

// Puts columns into a record, nested as their paths say.
class RecordPlan {
 public:
  void add(std::span<const PathStep> path, ColumnReader column);

  bool is_empty() const { return members_.empty(); }
  // For JSON, where readers would take such a record's "payload" for the whole.
  void refuse_if_wrapper(const Options& options) const;
  Value build(RowView row, Arena& arena) const;
  ValueShape shape(std::string name) const;

 private:
  struct Member {
    std::string name;
    // One of these.
    std::optional<ColumnReader> column;
    std::unique_ptr<RecordPlan> nested;
  };

  std::vector<Member> members_;
};

// Puts columns at the positions from which a scan reads them.
class CsvPlan {
 public:
  CsvPlan(const std::vector<ColumnReader::Column>& columns, const Options& options);

  void append(RowView row, Arena& arena, std::string& out);

 private:
  bool looks_like_header();

  const Options& options_;
  std::vector<std::string> names_;
  std::vector<std::pair<size_t, ColumnReader>> columns_;
  std::vector<Field> line_;
  std::string header_line_;
  CsvHeader header_;
};

}  // namespace kafka_stream::fdw
