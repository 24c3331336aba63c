#pragma once

#include "pg/server.h"

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

extern "C" {
#include "catalog/pg_type_d.h"
}

// C++ values to and from the arguments, parameters and results of our own SQL.
namespace kafka_stream::pg {

struct Jsonb {
  std::string text;
};
struct Bytea {
  std::string_view bytes;
};
struct Timestamp {
  int64 micros;  // Since PostgreSQL's epoch.

  static Timestamp from_unix_millis(int64 millis);
  int64 unix_millis() const;
};
struct Uuid {
  std::array<char, 16> bytes;

  static Uuid random();
};
// Text that came from a message or an error, and so may not be valid.
struct LossyText {
  std::string text;
};

// Each specialisation has the SQL `type`, and `to` or `from` a Datum. Arrays need `array_type` too.
template <typename T>
struct Codec;

#define KAFKA_STREAM_CODEC(Type, Argument, sql_name)      \
  template <>                                             \
  struct Codec<Type> {                                    \
    static constexpr Oid type = sql_name##OID;            \
    static constexpr Oid array_type = sql_name##ARRAYOID; \
    static Datum to(Argument value);                      \
    static Type from(Datum datum);                        \
  }

KAFKA_STREAM_CODEC(bool, bool, BOOL);
KAFKA_STREAM_CODEC(int32_t, int32_t, INT4);
KAFKA_STREAM_CODEC(int64_t, int64_t, INT8);
KAFKA_STREAM_CODEC(double, double, FLOAT8);
KAFKA_STREAM_CODEC(Oid, Oid, OID);
KAFKA_STREAM_CODEC(std::string, std::string_view, TEXT);
KAFKA_STREAM_CODEC(Jsonb, const Jsonb&, JSONB);
KAFKA_STREAM_CODEC(Bytea, Bytea, BYTEA);
KAFKA_STREAM_CODEC(Timestamp, Timestamp, TIMESTAMPTZ);
KAFKA_STREAM_CODEC(Uuid, const Uuid&, UUID);

#undef KAFKA_STREAM_CODEC

template <>
struct Codec<std::string_view> : Codec<std::string> {};

template <>
struct Codec<LossyText> : Codec<std::string> {
  static Datum to(const LossyText& value);
};

template <typename T>
struct Codec<std::optional<T>> : Codec<T> {};

struct Parameter {
  Oid type;
  NullableDatum datum;
};

template <typename T>
Parameter to_parameter(const T& value) {
  return {Codec<T>::type, {Codec<T>::to(value), false}};
}

template <typename T>
Parameter to_parameter(const std::optional<T>& value) {
  return value ? to_parameter(*value) : Parameter{Codec<T>::type, {0, true}};
}

template <typename T>
std::optional<T> from_nullable(NullableDatum datum) {
  if (datum.isnull) return std::nullopt;
  return Codec<T>::from(datum.value);
}

namespace detail {
Datum make_array(Oid element_type, const std::vector<NullableDatum>& elements);
std::vector<Datum> array_elements(Datum array);
}  // namespace detail

template <typename T>
struct Codec<std::vector<T>> {
  static constexpr Oid type = Codec<T>::array_type;

  static Datum to(const std::vector<T>& items) {
    std::vector<NullableDatum> elements;
    elements.reserve(items.size());
    for (const T& item : items) elements.push_back(to_parameter(item).datum);
    return detail::make_array(Codec<T>::type, elements);
  }

  // Null elements are left out.
  static std::vector<T> from(Datum array) {
    std::vector<T> items;
    for (const Datum element : detail::array_elements(array)) items.push_back(Codec<T>::from(element));
    return items;
  }
};

}  // namespace kafka_stream::pg
