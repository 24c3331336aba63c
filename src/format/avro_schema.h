#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/arena.h"
#include "base/value.h"
#include "format/connect_types.h"
#include "format/schema.h"

namespace kafka_stream {

enum class AvroType : uint8_t {
  Null,
  Boolean,
  Int,
  Long,
  Float,
  Double,
  Bytes,
  String,
  Record,
  Enum,
  Array,
  Map,
  Union,
  Fixed,
};

enum class AvroLogical : uint8_t {
  None,
  Ignored,  // Unknown, or invalid where it stands: the base type is read.
  Decimal,
  BigDecimal,
  Uuid,
  Duration,
  Time,  // A date, a time of day or a timestamp, as the node's `time` and `unit` say.
};

// Attributes that keep a field's name, or an enum's symbols, where Avro does not allow their spelling.
inline constexpr std::string_view avro_true_name = "kafka_stream.name";
inline constexpr std::string_view avro_true_symbols = "kafka_stream.symbols";

struct AvroNode;

struct AvroField {
  std::string_view name;
  const AvroNode* type;
};

// One type of a schema. Every use of a name shares its node, so the graph may have cycles, and may unfold to
// a tree of exponential size.
struct AvroNode {
  AvroType type = AvroType::Null;
  AvroLogical logical = AvroLogical::None;
  Logical time = Logical::None;
  TimeUnit unit = TimeUnit::None;
  ConnectType connect;  // If it is set, `logical` is Ignored.
  int32_t precision = 0;
  int32_t scale = 0;
  // The bytes of a fixed, or those of a record's field names together.
  size_t size = 0;
  std::string_view name;            // In full, for a record, an enum or a fixed.
  const AvroNode* items = nullptr;  // Of an array or a map.
  std::span<const AvroField> fields;
  std::span<const AvroNode* const> branches;
  std::span<const std::string_view> symbols;
};

// What compile_avro returns.
class AvroSchema final : public Schema {
 public:
  explicit AvroSchema(const SchemaText& schema);

  const AvroNode& root() const { return *root_; }

  SchemaType type() const override { return SchemaType::Avro; }
  // `indexes` is empty for a bare datum, and not for one that came in Confluent's frame.
  Value read(std::string_view datum, std::span<const int32_t> indexes, Arena& arena) const override;
  size_t memory_bytes() const override { return sizeof(*this) + nodes_.reserved_bytes(); }

 private:
  Arena nodes_;
  const AvroNode* root_ = nullptr;
};

}  // namespace kafka_stream
