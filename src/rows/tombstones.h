#pragma once

#include "pg/server.h"

#include <optional>
#include <vector>

#include "rows/row_filler.h"
#include "rows/transform.h"

namespace kafka_stream {

// Makes the Delete row of a message that has no value, or of a change event: the key's columns, and no
// others.
class Tombstones {
 public:
  // The references must outlive this.
  Tombstones(const StreamSpec& spec, const Targets& targets, RowFiller& filler, Transform& transform,
             SchemaSource* schemas);

  void start_message(const Message& message, std::span<const Value> records, Arena& scratch) {
    metadata_.read(message, records, scratch);
  }
  void start_change(const Change& change, Arena& scratch) { metadata_.read_change(change, scratch); }

  // Rows are allocated in the batch, but not added to it. `what` names the message in errors.
  Row row_from_key(const Message& message, std::string_view what, Arena& scratch, RowBatch& batch);
  // Nothing unless this is a record that gives the whole key.
  std::optional<Row> row_from(const Value& record, Arena& scratch, RowBatch& batch);

  // Whether both records have a field that the key needs, and differ in it.
  bool keys_differ(const Value& before, const Value& after, Arena& scratch);
  // Whether the key takes something that two messages about one row need not share.
  bool depends_on_message() const;

 private:
  // A key column, or an input of a computed one.
  struct Part {
    size_t target;
    std::optional<size_t> metadata_output;
    std::optional<size_t> path_output;
    std::optional<size_t> name_output;
  };

  void add_part(size_t index);
  // Returns the first key column that is left without a value, if there is one.
  std::optional<size_t> fill_key(const Value& key, Row& row, Arena& scratch, RowBatch& batch);
  std::optional<Value> value_of(const Part& part, const Value& key) const;
  void fill(size_t index, const Value& key, Row& row, Arena& arena);
  void fill_key_column(size_t column, const Value& key, Row& row, Arena& arena);
  void refuse_quoted(const Value& key, std::string_view what) const;
  Error lacks(size_t column, const Message& message, std::string_view what, const Value& key) const;

  const StreamSpec& spec_;
  const Options& options_;
  const Targets& targets_;
  RowFiller& filler_;
  Transform& transform_;
  std::vector<ComputedColumn> computed_;
  std::vector<Part> parts_;
  Metadata metadata_;
  KeyReader key_reader_;
  Selector fields_;
  std::vector<Value> earlier_values_;
  bool reads_key_ = false;
  std::optional<size_t> scalar_column_;  // The one that a key without fields is for.
};

}  // namespace kafka_stream
