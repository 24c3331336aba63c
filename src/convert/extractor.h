#pragma once

#include "pg/server.h"

#include <memory>

#include "base/arena.h"
#include "base/value.h"
#include "format/shape.h"

namespace kafka_stream {

// What the Values are for.
enum class Notation : uint8_t {
  Json,  // For append_json. A document is a Number, whose text that function copies as it is.
  Text,  // Only Booleans, Numbers and Strings: anything nested is PostgreSQL's literal.
  Avro,  // For append_avro: times are counts, and a document is a String.
};

// Turns Datums of one type into Values, in UTF-8 and whatever the session's settings.
class Extractor {
 public:
  virtual ~Extractor() = default;

  // The Value points into the Datum, the arena, this object or the current memory context. Throws if the
  // notation would change it.
  virtual Value extract(Datum datum, Arena& arena) = 0;

  // Under Notation::Avro.
  const ValueShape& shape() const { return shape_; }

 protected:
  explicit Extractor(ValueShape shape) : shape_(std::move(shape)) {}

  ValueShape shape_;
};

struct ExtractedType {
  Oid type;
  int32 typmod;
  int dimensions;  // As declared, which is all that a schema can go by.
  Notation notation;
  TimeUnit unit = TimeUnit::None;
};

// The current memory context must outlive it. A change to any type in the catalog makes it stale.
std::unique_ptr<Extractor> make_extractor(const ExtractedType& type);

}  // namespace kafka_stream
