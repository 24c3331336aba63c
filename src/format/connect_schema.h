#pragma once

#include <string>
#include <vector>

#include "base/arena.h"
#include "base/value.h"
#include "format/allowance.h"
#include "format/connect_types.h"

namespace kafka_stream {

// What the schema in a message of Kafka Connect's JsonConverter changes about its payload.
class ConnectSchema {
 public:
  // Whether this is one of Connect's schemas, and not some other thing that is called a schema.
  static bool recognises(const Value& schema);

  explicit ConnectSchema(const Value& schema);

  // The result does not point into this. A value that is not of its schema's shape stays as it is.
  Value apply(const Value& value, Arena& arena, TextAllowance& allowance) const;

 private:
  enum class Base { Plain, Bytes, Struct, Array, Map };

  Value apply_base(const Value& value, Arena& arena, TextAllowance& allowance) const;
  Value apply_to_struct(const Value& record, Arena& arena, TextAllowance& allowance) const;
  Value apply_to_map(const Value& map, Arena& arena, TextAllowance& allowance) const;
  const ConnectSchema* find_field(std::string_view name) const;

  Base base_ = Base::Plain;  // Also for a container in which nothing changes.
  ConnectType type_;
  std::string field_name_;
  // A struct's fields that change, by name; an array's items; or a map's keys and values.
  std::vector<ConnectSchema> parts_;
};

}  // namespace kafka_stream
