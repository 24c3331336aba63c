// Dates and times, as ISO 8601 or as counts.
#include "convert/extraction.h"

#include "base/number_value.h"
#include "base/text.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
}

namespace kafka_stream::convert {
namespace {

using Type = ValueShape::Type;

constexpr int64_t days_1970_to_2000 = POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE;

Value iso_value(Datum datum, Oid type, Arena& arena) {
  static constexpr int utc = 0;
  char* text = arena.allocate(MAXDATELEN + 1);
  return Value::string(pg::call([&] { return JsonEncodeDateTime(text, datum, type, &utc); }));
}

// A time that has no count stays text, which Avro then refuses by name.
Value count_since_1970(Datum datum, Oid type, TimeUnit unit, Arena& arena) {
  const Timestamp time = DatumGetTimestamp(datum);
  int64_t micros = 0;
  if (TIMESTAMP_NOT_FINITE(time) || __builtin_add_overflow(time, days_1970_to_2000 * USECS_PER_DAY, &micros))
    return iso_value(datum, type, arena);
  if (unit == TimeUnit::Micros || micros == 0) return integer_value(micros, arena);
  if (unit == TimeUnit::Nanos) return Value::number(arena.copy(concat(micros, "000")));
  const int64_t step = unit == TimeUnit::Millis ? 1000 : USECS_PER_SEC;
  if (micros % step == 0) return integer_value(micros / step, arena);
  const int64_t size = std::abs(micros);
  const std::string fraction = concat(step + size % step).substr(1);
  return Value::number(arena.copy(concat(micros < 0 ? "-" : "", size / step, '.', fraction)));
}

ExtractorPtr make_counter(Oid type, TimeUnit unit, Type counted) {
  return extractor_of(ValueShape(counted),
                      [=](Datum datum, Arena& arena) { return count_since_1970(datum, type, unit, arena); });
}

ExtractorPtr make_with_unit(const ExtractedType& type) {
  if (pg::call([&] { return getBaseType(type.type); }) == TIMESTAMPTZOID) {
    switch (type.unit) {
      case TimeUnit::Seconds: return make_counter(TIMESTAMPTZOID, type.unit, Type::Long);
      case TimeUnit::Millis: return make_counter(TIMESTAMPTZOID, type.unit, Type::TimestampMillis);
      case TimeUnit::Micros: return make_counter(TIMESTAMPTZOID, type.unit, Type::TimestampMicros);
      case TimeUnit::Nanos: return make_counter(TIMESTAMPTZOID, type.unit, Type::TimestampNanos);
      default: break;
    }
  }
  throw Error(sqlstate::not_supported, R"(cannot write this type with this "unit")")
      .with_hint(R"(Only timestamptz is written as a count, of "s", "ms", "us" or "ns".)");
}

}  // namespace

ExtractorPtr make_time_extractor(const ExtractedType& type) {
  const Oid oid = type.type;
  if (type.unit != TimeUnit::None) return make_with_unit(type);
  if (type.notation != Notation::Avro)
    return extractor_of(ValueShape(),
                        [oid](Datum datum, Arena& arena) { return iso_value(datum, oid, arena); });
  if (oid == DATEOID) {
    return extractor_of(ValueShape(Type::Date), [](Datum datum, Arena& arena) {
      const DateADT day = DatumGetDateADT(datum);
      return DATE_NOT_FINITE(day) ? iso_value(datum, DATEOID, arena)
                                  : integer_value(day + days_1970_to_2000, arena);
    });
  }
  if (oid == TIMEOID) {
    return extractor_of(ValueShape(Type::TimeMicros), [](Datum datum, Arena& arena) {
      const TimeADT time = DatumGetTimeADT(datum);
      return time == USECS_PER_DAY ? iso_value(datum, TIMEOID, arena) : integer_value(time, arena);
    });
  }
  return make_counter(oid, TimeUnit::Micros,
                      oid == TIMESTAMPOID ? Type::LocalTimestampMicros : Type::TimestampMicros);
}

}  // namespace kafka_stream::convert
