#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "format/decoder.h"
#include "format/frame.h"

namespace kafka_stream {

// Reads keys or values by the schemas that they name, and keeps those alive, as its Values point into them.
class FramedReader {
 public:
  // `schemas` must outlive this.
  FramedReader(SchemaSource& schemas, bool is_key) : schemas_(schemas), is_key_(is_key) {}

  // Null for a JSON Schema. Throws as SchemaSource::find does.
  const Schema* schema_of(const Frame& frame, const Message& message);
  Value read(const Schema& schema, Frame frame, Arena& arena);

 private:
  using Name = std::pair<std::string, std::string>;  // The topic decides the context that an id is in.

  SchemaSource& schemas_;
  const bool is_key_;
  std::map<Name, std::shared_ptr<const Schema>> held_;
  decltype(held_)::const_iterator last_ = held_.end();
  size_t held_bytes_ = 0;
  std::vector<int32_t> indexes_;
};

// For Avro or Protobuf. Throws if there is neither a registry nor the option `avro_schema`.
std::unique_ptr<Decoder> make_schema_decoder(Format format, const Options& options, SchemaSource* schemas);

Error needs_registry(std::string_view what);

}  // namespace kafka_stream
