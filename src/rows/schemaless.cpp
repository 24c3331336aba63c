#include "rows/schemaless.h"

#include <memory>

#include "base/debezium_infinity.h"
#include "format/connect_types.h"
#include "pg/guard.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/lsyscache.h"
}

namespace kafka_stream {

SchemalessReading::SchemalessReading(Oid type) {
  const Oid element = pg::call([&] { return get_base_element_type(type); });
  is_array_ = OidIsValid(element);
  switch (pg::call([&] { return getBaseType(is_array_ ? element : type); })) {
    case DATEOID: meaning_ = Meaning::Date; break;
    case TIMEOID: meaning_ = Meaning::Time; break;
    case TIMESTAMPOID: meaning_ = Meaning::Timestamp; break;
    case TIMESTAMPTZOID: meaning_ = Meaning::ZonedTimestamp; break;
    case JSONOID:
    case JSONBOID: meaning_ = Meaning::Json; break;
    default: break;
  }
}

Value SchemalessReading::apply(const Value& value, TimeUnit unit, Arena& arena) const {
  if (meaning_ == Meaning::None || value.logical() != Logical::None) return value;
  if (is_array_ && value.kind() == Kind::Array) {
    SchemalessReading of_item = *this;
    of_item.is_array_ = false;
    const std::span<const Value> items = value.items();
    auto* read = arena.allocate_array<Value>(items.size());
    for (size_t i = 0; i < items.size(); ++i)
      std::construct_at(read + i, of_item.apply(items[i], unit, arena));
    return Value::array({read, items.size()});
  }
  // A document comes as a string of its text.
  if (meaning_ == Meaning::Json) return value.kind() == Kind::String ? Value::untyped(value.text()) : value;
  if (value.kind() == Kind::String && meaning_ != Meaning::ZonedTimestamp) {
    static const ConnectType zoneless_text = find_connect_type("io.debezium.time.IsoTimestamp", {});
    return apply_connect_type(zoneless_text, value, arena);
  }
  if (value.kind() != Kind::Number || meaning_ == Meaning::Time) return value;
  const bool counts_days = meaning_ == Meaning::Date && unit == TimeUnit::None;
  if (const auto endless = debezium_infinity(value.text(), counts_days ? TimeUnit::Days : unit))
    return *endless;
  return value.as(Logical::LocalTimestamp);
}

}  // namespace kafka_stream
