#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/arena.h"
#include "base/value.h"

namespace kafka_stream {

enum class SchemaType { Avro, Protobuf, Json };

// A schema as a registry holds it.
struct SchemaText {
  struct Reference {
    std::string name;  // Avro's full name, or Protobuf's import path.
    std::string text;
  };

  SchemaType type = SchemaType::Avro;
  std::string text;
  // Direct and indirect ones, each once, and each after those that it refers to.
  std::vector<Reference> references;
};

// A compiled schema. Any number of threads may read with it at once.
class Schema {
 public:
  virtual ~Schema() = default;

  virtual SchemaType type() const = 0;

  // One datum, with no frame. `indexes` choose a Protobuf message type, and are empty only if the datum never
  // had a frame. The result points into `datum`, `arena` and this schema. Throws if the datum is malformed or
  // past a limit.
  virtual Value read(std::string_view datum, std::span<const int32_t> indexes, Arena& arena) const = 0;

  // Roughly what it keeps allocated, for caches.
  virtual size_t memory_bytes() const = 0;
};

// Each throws if the schema is invalid or past a limit, and runs on any thread.
std::shared_ptr<const Schema> compile_avro(const SchemaText& schema);
std::shared_ptr<const Schema> compile_protobuf(const SchemaText& schema);

}  // namespace kafka_stream
