// The date and time types.
#include "convert/time_count.h"

#include <algorithm>

#include "convert/input_function.h"
#include "convert/number_reader.h"
#include "convert/override.h"
#include "convert/unicode.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/fmgrprotos.h"
}

namespace kafka_stream::convert {
namespace {

// The session zone's offset when its clocks show `moment`, by the server's rule for skipped and repeated
// hours.
int64_t session_offset_on_clock(const Moment& moment) {
  if (long fixed = 0; pg_get_timezone_offset(session_timezone, &fixed)) return fixed;
  pg_tm parts{};
  j2date(static_cast<int>(std::max<int64_t>(moment.day + POSTGRES_EPOCH_JDATE, 0)), &parts.tm_year,
         &parts.tm_mon, &parts.tm_mday);
  parts.tm_sec = moment.second;
  return -DetermineTimeZoneOffset(&parts, session_timezone);
}

// What the session zone's clocks show at an instant.
Moment on_session_clock(const Moment& instant, int32_t offset) {
  const Int128 utc = instant.clock_micros() - Int128{offset} * USECS_PER_SEC;
  long session_offset = 0;
  if (!pg_get_timezone_offset(session_timezone, &session_offset)) {
    const pg_time_t unix_seconds = (instant.day + POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY +
                                   instant.time_of_day() / USECS_PER_SEC - offset;
    if (const pg_tm* parts = pg_localtime(&unix_seconds, session_timezone)) session_offset = parts->tm_gmtoff;
  }
  return Moment::from_micros(utc + Int128{session_offset} * USECS_PER_SEC, std::nullopt);
}

class TimestampConverter final : public TypeConverter {
  using TypeConverter::TypeConverter;

  Datum to_datum(const Value& value, Arena& arena) override {
    if (target_.type == TIMESTAMPTZOID && target_.typmod < 0) {
      const std::optional<int64_t> micros =
          value.kind() == Kind::Number ? read_usual_epoch(value, target_) : read_usual_text(value);
      if (micros) return TimestampTzGetDatum(*micros);
    }
    Moment moment = read(value, arena);
    const bool is_date = target_.type == DATEOID;
    if (moment.infinite != 0) {
      if (is_date) return DateADTGetDatum(moment.infinite > 0 ? DATEVAL_NOEND : DATEVAL_NOBEGIN);
      return TimestampGetDatum(moment.infinite > 0 ? DT_NOEND : DT_NOBEGIN);
    }
    // An offset may still bring the day before the first into range.
    require(IS_VALID_DATE(moment.day) || IS_VALID_DATE(moment.day + 1), value);
    if (moment.offset && target_.type != TIMESTAMPTZOID) moment = on_session_clock(moment, *moment.offset);
    if (is_date) {
      require(IS_VALID_DATE(moment.day), value);
      if (target_.rules.type_inferred && moment.time_of_day() != 0) {
        throw target_.refuse(sqlstate::invalid_datetime, value, "its time of day would be lost")
            .with_hint(keep_or_accept("timestamptz"));
      }
      return DateADTGetDatum(static_cast<DateADT>(moment.day));
    }
    Int128 micros = moment.clock_micros();
    if (target_.type == TIMESTAMPTZOID) {
      micros -= Int128{moment.offset ? *moment.offset : session_offset_on_clock(moment)} * USECS_PER_SEC;
    }
    micros = round_to_precision(micros, target_.typmod);
    require(IS_VALID_TIMESTAMP(micros), value);
    return TimestampGetDatum(static_cast<Timestamp>(micros));
  }

  // Four digits of year are always in range.
  static std::optional<int64_t> read_usual_text(const Value& value) {
    Moment iso;
    if (value.kind() != Kind::String || !parse_iso_timestamp(value.text(), iso)) return std::nullopt;
    const int64_t offset = iso.offset ? *iso.offset : session_offset_on_clock(iso);
    return static_cast<int64_t>(iso.clock_micros()) - offset * USECS_PER_SEC;
  }

  Moment read(const Value& value, Arena& arena) const {
    if (Moment iso; value.kind() == Kind::String && parse_iso_timestamp(value.text(), iso)) return iso;
    Decimal count;
    if (read_count(value, target_, arena, count)) return read_epoch(value, count, target_);
    if (parse_non_finite(trim(value.text()), count) && count.form == Decimal::Form::Infinite) {
      Moment endless;
      endless.infinite = count.negative ? -1 : 1;
      return endless;
    }
    if (Moment iso; parse_iso_timestamp(trim(value.text()), iso)) return iso;
    return read_timestamp_text(value, target_, arena);
  }

  void require(bool in_range, const Value& value) const {
    if (!in_range) throw target_.out_of_range(value, sqlstate::datetime_overflow);
  }
};

// The microseconds of a count that is a length of time, or a time since midnight.
Int128 read_span(const Value& value, const Decimal& count, const Target& target) {
  if (value.logical() == Logical::Instant || value.logical() == Logical::LocalTimestamp) {
    throw target.refuse(sqlstate::invalid_datetime, value,
                        "its schema says that it is a date or a timestamp");
  }
  const TimeUnit unit = stated_unit(value, target);
  const bool is_zero = count.first_significant() == count.digit_count();
  if (unit == TimeUnit::None && !is_zero) throw needs_unit(value, target);
  return to_micros(count, unit);
}

class TimeConverter final : public TypeConverter {
  using TypeConverter::TypeConverter;

  Datum to_datum(const Value& value, Arena& arena) override {
    const Moment moment = read(value, arena);
    const auto time = static_cast<TimeADT>(round_to_precision(moment.time_of_day(), target_.typmod));
    if (target_.type == TIMEOID) {
      if (!moment.offset) return TimeADTGetDatum(time);
      throw target_.refuse(sqlstate::invalid_datetime, value, "its zone would be lost")
          .with_hint("Use a column of type time with time zone.");
    }
    if (!moment.offset) {
      // The offset is that of the text's date, or else of today.
      if (Decimal count; !read_count(value, target_, arena, count)) {
        return input_.read(server_text(value.text(), target_, arena), value, arena);
      }
      return pg::call([&] { return DirectFunctionCall1(time_timetz, TimeADTGetDatum(time)); });
    }
    auto* zoned = arena.allocate_array<TimeTzADT>(1);
    *zoned = {time, -*moment.offset};
    return PointerGetDatum(zoned);
  }

  Moment read(const Value& value, Arena& arena) const {
    if (Moment iso; value.kind() == Kind::String && parse_iso_time(value.text(), iso)) return iso;
    Decimal count;
    if (!read_count(value, target_, arena, count)) return read_time_text(value, target_, arena);
    const Int128 micros = read_span(value, count, target_);
    if (micros < 0 || micros > USECS_PER_DAY) throw target_.out_of_range(value, sqlstate::datetime_overflow);
    Moment moment = Moment::from_micros(micros, std::nullopt);
    if (moment.day == 1) moment.second = SECS_PER_DAY;
    return moment;
  }

  InputFunction input_{target_};
};

class IntervalConverter final : public TypeConverter {
  using TypeConverter::TypeConverter;

  Datum to_datum(const Value& value, Arena& arena) override {
    Decimal count;
    if (!read_count(value, target_, arena, count)) {
      // Under sql_standard, a leading minus would apply to every field.
      const Override style(IntervalStyle, INTSTYLE_POSTGRES);
      return input_.read(with_decimal_points(value, arena), value, arena);
    }
    const Int128 micros = read_span(value, count, target_);
    // A day is not always 24 hours, so days stay days and hours stay hours.
    const Int128 days = stated_unit(value, target_) == TimeUnit::Days ? micros / USECS_PER_DAY : 0;
    const Int128 time = micros - days * USECS_PER_DAY;
    // Older servers wrap around when they round a time within a second of the limit.
    constexpr int64_t longest = INT64_MAX - USECS_PER_SEC;
    if (days != static_cast<int32>(days) || time > longest || time < -longest) {
      throw target_.out_of_range(value, sqlstate::datetime_overflow);
    }
    auto* interval = arena.allocate_array<Interval>(1);
    *interval = {static_cast<TimeOffset>(time), static_cast<int32>(days), 0};
    if (target_.typmod < 0) return PointerGetDatum(interval);
    return call_about(value, [&] {
      return DirectFunctionCall2(interval_scale, PointerGetDatum(interval), Int32GetDatum(target_.typmod));
    });
  }

  // The server takes a comma for a space, and would read "1,5 hours" as a day and five hours.
  std::string with_decimal_points(const Value& value, Arena& arena) const {
    std::string text(server_text(trim(value.text()), target_, arena));
    for (size_t i = 1; i + 1 < text.size(); ++i) {
      if (text[i] != ',' || !is_digit(text[i - 1]) || !is_digit(text[i + 1])) continue;
      if (target_.options.decimal_separator != ',') throw needs_decimal_comma(value, target_);
      text[i] = '.';
    }
    return text;
  }

  InputFunction input_{target_};
};

}  // namespace

ConverterPtr make_timestamp(const Target& target) {
  return std::make_unique<TimestampConverter>(target);
}

ConverterPtr make_time(const Target& target) {
  return std::make_unique<TimeConverter>(target);
}

ConverterPtr make_interval(const Target& target) {
  return std::make_unique<IntervalConverter>(target);
}

}  // namespace kafka_stream::convert
