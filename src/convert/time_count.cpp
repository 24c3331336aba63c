#include "convert/time_count.h"

#include "base/stream_spec.h"
#include "convert/number_reader.h"

extern "C" {
#include "catalog/pg_type_d.h"
}

namespace kafka_stream::convert {
namespace {

constexpr int64_t nanos_per_micro = 1000;
constexpr int64_t unix_epoch = (UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY;
// The years 2000 to 2100, in days since 1970.
constexpr int64_t first_day = 10'957;
constexpr int64_t end_day = 47'847;
constexpr size_t date_digits = 8;
constexpr size_t timestamp_digits = 14;

// The unit under which a count falls in the years 2000 to 2100. The spans do not overlap.
TimeUnit plausible_unit(const Decimal& count, const FixedPoint& size) {
  if (count.negative) return TimeUnit::None;
  if (size.whole >= first_day && size.whole < end_day) return TimeUnit::Days;
  int64_t per_day = SECS_PER_DAY;
  for (const TimeUnit unit : {TimeUnit::Seconds, TimeUnit::Millis, TimeUnit::Micros, TimeUnit::Nanos}) {
    if (size.whole < Int128{end_day} * per_day) {
      return size.whole >= Int128{first_day} * per_day ? unit : TimeUnit::None;
    }
    per_day *= 1000;
  }
  return TimeUnit::None;
}

// How many of the digits read as a date and time run together; 0 unless that accounts for all of them, or
// for all but a fraction of a second.
size_t compact_digits(const Decimal& count, Moment& moment) {
  if (count.negative || count.exponent != 0) return 0;
  const size_t used = parse_compact_timestamp(count.whole, moment);
  return used == count.whole.size() || used == timestamp_digits ? used : 0;
}

// 2024010203 is an hour in 2024, or a second in 2034. Counts of the present day start with 18 or 19, and are
// not doubted for looking like an hour of those centuries.
bool may_be_compact(const Decimal& count, TimeUnit plausible) {
  Moment compact;
  return compact_digits(count, compact) > 0 &&
         (plausible == TimeUnit::None || compact.clock_micros() >= unix_epoch);
}

Error could_be_compact(const Value& value, const Target& target) {
  return target
      .refuse(sqlstate::invalid_datetime, value, "it could be a date run together or a count since 1970")
      .with_hint(R"(For a count, set "unit" in the column's mapping. For a date, send text such as )"
                 R"(2024-01-02, or compute the column with "expr".)");
}

TimeUnit infer_unit(const Value& value, const Decimal& count, const Target& target) {
  ColumnRules& rules = target.rules;
  const std::optional<FixedPoint> size = count.fixed_point();
  if (!size) throw target.out_of_range(value, sqlstate::datetime_overflow);
  const TimeUnit plausible = plausible_unit(count, *size);
  if (rules.unit != TimeUnit::None && plausible == rules.unit) return plausible;

  if (may_be_compact(count, plausible)) throw could_be_compact(value, target);
  if (rules.unit != TimeUnit::None) {
    if (plausible == TimeUnit::None) return rules.unit;
    throw needs_unit(value, target,
                     concat("it looks like a count of ", in_quotes(name_of(plausible)),
                            ", but earlier values fixed the unit as ", in_quotes(name_of(rules.unit))));
  }
  if (size->whole == 0 && size->is_whole()) return TimeUnit::Seconds;
  // Spreadsheets count days from 1900, and their present dates fall in the span for days too.
  if (plausible == TimeUnit::None || plausible == TimeUnit::Days) throw needs_unit(value, target);
  rules.unit = plausible;
  rules.unit_inferred = true;
  return plausible;
}

// Text such as 20240102 or 20240102030405.5, in a column that has seen no count.
bool read_compact(const Value& value, const Decimal& count, const Target& target, Moment& moment) {
  if (value.kind() != Kind::String || value.logical() > Logical::Untyped) return false;
  if (target.rules.unit != TimeUnit::None && target.type != DATEOID) return false;
  const size_t used = compact_digits(count, moment);
  if (used != count.whole.size()) return false;
  if (used != timestamp_digits) return used == date_digits && count.fraction.empty();
  Decimal fraction;
  fraction.fraction = count.fraction;
  moment.micro = static_cast<int32_t>(to_micros(fraction, TimeUnit::Seconds));
  return true;
}

int64_t micros_in(TimeUnit unit) {
  switch (unit) {
    case TimeUnit::Days: return USECS_PER_DAY;
    case TimeUnit::Seconds: return USECS_PER_SEC;
    case TimeUnit::Millis: return USECS_PER_SEC / 1000;
    default: return 1;
  }
}

}  // namespace

bool read_count(const Value& value, const Target& target, Arena& arena, Decimal& count) {
  if (value.kind() == Kind::String) return parse_number_text(value.text(), target.options, arena, count);
  if (value.kind() != Kind::Number || !parse_decimal(value.text(), count)) throw target.wrong_kind(value);
  return true;
}

TimeUnit stated_unit(const Value& value, const Target& target) {
  if (value.unit() != TimeUnit::None) return value.unit();
  return target.rules.unit_inferred ? TimeUnit::None : target.rules.unit;
}

TimeUnit evident_unit(const Decimal& count) {
  const std::optional<FixedPoint> size = count.fixed_point();
  const TimeUnit unit = size ? plausible_unit(count, *size) : TimeUnit::None;
  return unit == TimeUnit::Days || may_be_compact(count, unit) ? TimeUnit::None : unit;
}

Error needs_unit(const Value& value, const Target& target, std::string_view cause) {
  return target.refuse(sqlstate::invalid_datetime, value, cause)
      .with_hint(R"(Set "unit" in the column's mapping to "days", "s", "ms", "us" or "ns".)");
}

Int128 to_micros(const Decimal& count, TimeUnit unit, Rounding rounding) {
  constexpr Int128 beyond_every_range = Int128{1} << 80;
  const std::optional<FixedPoint> size = count.fixed_point();
  if (!size) return beyond_every_range;
  Int128 micros = size->whole * micros_in(unit);
  if (!size->is_whole() || unit == TimeUnit::Nanos) {
    // What is left over is `rest` parts in `parts` of a microsecond.
    Int128 parts = powers_of_ten[FixedPoint::fraction_digits];
    Int128 rest = Int128{size->fraction} * micros_in(unit);
    if (unit == TimeUnit::Nanos) {
      micros /= nanos_per_micro;
      rest += (size->whole - micros * nanos_per_micro) * parts;
      parts *= nanos_per_micro;
    } else {
      const Int128 carried = rest / parts;
      micros += carried;
      rest -= carried * parts;
    }
    const bool past_half = 2 * rest > parts || (2 * rest == parts && (size->more || (micros & 1) != 0));
    if (rounding == Rounding::HalfEven ? past_half : count.negative && (rest != 0 || size->more)) ++micros;
  }
  if (micros > beyond_every_range) return beyond_every_range;
  return count.negative ? -micros : micros;
}

std::optional<int64_t> read_usual_epoch(const Value& value, const Target& target) {
  const TimeUnit unit = value.unit() != TimeUnit::None ? value.unit() : target.rules.unit;
  if (value.kind() != Kind::Number || value.logical() > Logical::Instant || unit < TimeUnit::Seconds)
    return std::nullopt;
  int64_t count = parse_integer<int64_t>(value.text()).value_or(0);
  if (unit == TimeUnit::Nanos) {
    if (count % nanos_per_micro != 0) return std::nullopt;
    count /= nanos_per_micro;
  }
  const Int128 micros = Int128{count} * micros_in(unit);
  if (micros < first_day * USECS_PER_DAY || micros >= end_day * USECS_PER_DAY) return std::nullopt;
  return static_cast<int64_t>(micros) + unix_epoch;
}

Moment read_epoch(const Value& value, const Decimal& count, const Target& target) {
  if (value.logical() == Logical::TimeOfDay || value.logical() == Logical::Duration) {
    throw target.refuse(sqlstate::invalid_datetime, value, "its schema says that it has no date");
  }
  const bool is_date = target.type == DATEOID;
  TimeUnit unit = stated_unit(value, target);
  if (unit == TimeUnit::None) {
    if (Moment compact; read_compact(value, count, target, compact)) return compact;
    if (is_date) {
      Moment ignored;
      throw compact_digits(count, ignored) == date_digits ? could_be_compact(value, target)
                                                          : needs_unit(value, target);
    }
    unit = infer_unit(value, count, target);
  }
  const bool zoneless = value.logical() == Logical::LocalTimestamp ||
                        (unit == TimeUnit::Days && value.logical() != Logical::Instant);
  // The last nanosecond of a day is still that date.
  const Int128 micros = to_micros(count, unit, is_date ? Rounding::Down : Rounding::HalfEven);
  return Moment::from_micros(micros + unix_epoch, zoneless ? std::nullopt : std::optional(0));
}

}  // namespace kafka_stream::convert
