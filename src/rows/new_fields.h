#pragma once

#include "pg/server.h"

#include <optional>
#include <utility>
#include <vector>

#include "infer/inference.h"
#include "infer/message_schemas.h"
#include "rows/row_batch.h"
#include "rows/target.h"

namespace kafka_stream {

// Answers the fields that no column takes, under the option `on_new_field`.
class NewFields {
 public:
  // `spec` and `targets` must outlive this.
  NewFields(const StreamSpec& spec, const Targets& targets, SchemaSource* schemas);

  void start_batch();
  void start_message() { noted_.clear(); }
  // `untaken` is the part of `record` that no column took. Throws if that rejects the message.
  void note(const Value& record, const Value& untaken, Arena& scratch);

  // For a message whose records have been noted: whether it needs columns. Throws if it cannot have them.
  // The first that does decides which are added, and those after it help to choose their types.
  bool needs_columns(const Message& message);

  std::vector<NewColumn> columns() const;

 private:
  struct Noted {
    Value record;
    Value valued;  // Its new fields, less those that are null.
  };

  void show(const Message& message, Inference& inference);
  ColumnsWanted wanted() const;
  std::vector<InferredColumn> infer_alone(const Message& message);
  size_t room() const;
  Error no_room() const;

  const StreamSpec& spec_;
  const Targets& targets_;
  MessageSchemas schemas_;
  std::vector<Noted> noted_;
  std::vector<InferredColumn> needed_;
  std::optional<Inference> samples_;
};

}  // namespace kafka_stream
