#include "rows/schemaless.h"

#include <memory>

#include "base/debezium_infinity.h"
#include "convert/binary.h"
#include "format/connect_types.h"
#include "pg/guard.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/lsyscache.h"
}

namespace kafka_stream {

SchemalessReading::SchemalessReading(Oid type, int32_t typmod) : typmod_(typmod) {
  const Oid element = pg::call([&] { return get_base_element_type(type); });
  is_array_ = OidIsValid(element);
  switch (pg::call([&] { return getBaseTypeAndTypmod(is_array_ ? element : type, &typmod_); })) {
    case DATEOID: meaning_ = Meaning::Date; break;
    case TIMEOID: meaning_ = Meaning::Time; break;
    case TIMESTAMPOID: meaning_ = Meaning::Timestamp; break;
    case TIMESTAMPTZOID: meaning_ = Meaning::ZonedTimestamp; break;
    case JSONOID:
    case JSONBOID: meaning_ = Meaning::Json; break;
    case BITOID: meaning_ = typmod_ > 0 ? Meaning::Bits : Meaning::None; break;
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
  if (value.kind() == Kind::String) return read_text(value, arena);
  const bool is_on_calendar =
      meaning_ == Meaning::Date || meaning_ == Meaning::Timestamp || meaning_ == Meaning::ZonedTimestamp;
  if (value.kind() != Kind::Number || !is_on_calendar) return value;
  const bool counts_days = meaning_ == Meaning::Date && unit == TimeUnit::None;
  if (const auto endless = debezium_infinity(value.text(), counts_days ? TimeUnit::Days : unit))
    return *endless;
  return value.as(Logical::LocalTimestamp);
}

Value SchemalessReading::read_text(const Value& value, Arena& arena) const {
  // A document comes as a string of its text.
  if (meaning_ == Meaning::Json) return Value::untyped(value.text());
  if (meaning_ == Meaning::Bits) return read_bits(value, arena);
  static const ConnectType zoned = find_connect_type("io.debezium.time.ZonedTimestamp", {});
  static const ConnectType zoneless = find_connect_type("io.debezium.time.IsoTimestamp", {});
  return apply_connect_type(meaning_ == Meaning::ZonedTimestamp ? zoned : zoneless, value, arena);
}

Value SchemalessReading::read_bits(const Value& value, Arena& arena) const {
  const std::string_view text = value.text();
  // No base64 for that many bits is both this long and free of padding.
  if (text.size() == static_cast<size_t>(typmod_) && text.find('=') == std::string_view::npos) return value;
  const auto bytes = text.empty() ? std::optional(text) : convert::decode_base64(text, arena);
  if (!bytes) return value;
  ConnectType bits = find_connect_type("io.debezium.data.Bits", {});
  bits.parameter = typmod_;
  return apply_connect_type(bits, Value::bytes(*bytes), arena);
}

}  // namespace kafka_stream
