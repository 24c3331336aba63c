#pragma once

#include "pg/server.h"

#include <optional>
#include <vector>

#include "rows/row_filler.h"
#include "rows/transform.h"

namespace kafka_stream {

// Makes the Delete row of a message that has no value: the key's columns, and no others.
class Tombstones {
 public:
  // The references must outlive this.
  Tombstones(const StreamSpec& spec, const Targets& targets, RowFiller& filler, Transform& transform,
             SchemaSource* schemas);

  // The row is allocated in the batch, but not added to it.
  Row row_for(const Message& message, Arena& scratch, RowBatch& batch);

 private:
  // A key column, or an input of a computed one.
  struct Part {
    size_t target;
    std::optional<size_t> metadata_output;
    std::optional<size_t> path_output;
    std::optional<size_t> name_output;
  };

  void add_part(size_t index);
  std::optional<Value> value_of(const Part& part, const Value& key) const;
  void fill(size_t index, const Value& key, Row& row, Arena& arena);
  void fill_key_column(size_t column, const Value& key, Row& row, Arena& arena);
  void refuse_quoted(const Value& key) const;
  Error lacks(size_t column, const Message& message, const Value& key) const;

  const Options& options_;
  const Targets& targets_;
  RowFiller& filler_;
  Transform& transform_;
  std::vector<ComputedColumn> computed_;
  std::vector<Part> parts_;
  Metadata metadata_;
  KeyReader key_reader_;
  Selector fields_;
  bool reads_key_ = false;
  std::optional<size_t> scalar_column_;  // The one that a key without fields is for.
};

}  // namespace kafka_stream
