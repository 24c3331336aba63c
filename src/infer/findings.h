#pragma once

#include <optional>
#include <span>

#include "base/error.h"
#include "infer/inference.h"
#include "infer/message_schemas.h"

namespace kafka_stream {

class Decoder;

// What some messages show of a topic. Those that cannot be read are passed over, unless none can.
class Findings {
 public:
  // `spec` must outlive this, and so must `schemas`, which may be null.
  Findings(const StreamSpec& spec, std::span<const Message> messages, SchemaSource* schemas);

  // For a topic that has no message yet.
  void declare(const Schema& schema);

  bool has_rows() const { return has_rows_; }
  const Inference& rows() const { return rows_; }
  // The names of the fields that every key has. Empty unless keys are records.
  const std::vector<std::string>& key_fields() const { return key_fields_; }

  InferredColumn column_for(const std::string& source, const std::string& name) const;
  // The columns of format "raw" too, and one for the rest if there are too many fields.
  std::vector<InferredColumn> columns(const ColumnsWanted& wanted = {}) const;

 private:
  void add_value(const Message& message, Decoder& decoder);
  void add_keys(std::span<const Message> messages, SchemaSource* schemas);

  const StreamSpec& spec_;
  MessageSchemas message_schemas_;
  Inference rows_;
  Inference keys_;
  Inference event_sources_;
  std::vector<std::string> key_fields_;
  bool has_rows_ = false;
  bool looks_like_events_ = false;
  bool keys_are_text_ = true;
  bool values_are_text_ = true;
};

}  // namespace kafka_stream
