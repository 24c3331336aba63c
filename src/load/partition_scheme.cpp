#include "load/partition_scheme.h"

#include <algorithm>

#include "base/text.h"
#include "pg/encoding.h"
#include "pg/guard.h"

extern "C" {
#include "access/relation.h"
#include "catalog/pg_type_d.h"
#include "nodes/parsenodes.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"
}

namespace kafka_stream {
namespace {

constexpr int64 longest_period = 366 * USECS_PER_DAY;
constexpr PartitionTime first_with_period = MIN_TIMESTAMP + 3 * longest_period;
constexpr PartitionTime last_with_period = END_TIMESTAMP - 3 * longest_period;
constexpr PartitionTime first_monday = 2 * USECS_PER_DAY;
constexpr int first_year = 2000;

int64 divide_down(int64 number, int64 divisor) {
  return number / divisor - (number % divisor < 0 ? 1 : 0);
}

PartitionTime convert(PGFunction function, PartitionTime time) {
  return pg::call([&] { return DatumGetTimestamp(DirectFunctionCall1(function, TimestampGetDatum(time))); });
}

struct Day {
  int year = 0;  // 0 is 1 BC.
  int month = 0;
  int day = 0;
};

Day day_of(PartitionTime clock) {
  Day day;
  j2date(static_cast<int>(divide_down(clock, USECS_PER_DAY)) + POSTGRES_EPOCH_JDATE, &day.year, &day.month,
         &day.day);
  return day;
}

std::string padded(int64 number, size_t width) {
  const std::string digits = std::to_string(number);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

Error invalid(std::string_view option, const std::string& given, std::string_view wanted) {
  return {sqlstate::invalid_parameter,
          concat("option ", in_quotes(option), " must be ", wanted, ", not ", in_quotes(given))};
}

// Runs `work`, and blames the option for a value that the server refuses.
template <typename Work>
auto blaming(std::string_view option, const std::string& given, Work work) {
  try {
    return pg::call(work);
  } catch (const Error& error) {
    if (!error.sqlstate.starts_with("22")) throw;
    Error blamed = invalid(option, given, R"(a length of time such as "30 days")");
    blamed.detail = concat("The server says: ", error.message, ".");
    blamed.raised_in = error.raised_in;
    throw Error(blamed);
  }
}

// Outside ISO 8601, the server takes "6M" for minutes, and a retention meant as months would drop everything.
bool has_unit_m(const std::string& given) {
  const std::string text = concat(' ', lower_ascii(trim(given)), ' ');
  const auto is_letter = [](char byte) { return byte >= 'a' && byte <= 'z'; };
  if (text[1] == 'p') return false;
  for (size_t at = text.find('m'); at != std::string::npos; at = text.find('m', at + 1)) {
    if (!is_letter(text[at - 1]) && !is_letter(text[at + 1])) return true;
  }
  return false;
}

Interval parse_length(std::string_view option, const std::string& given) {
  const std::string text = pg::to_server(given);
  const Interval length = blaming(option, given, [&] {
    return *DatumGetIntervalP(DirectFunctionCall3(interval_in, CStringGetDatum(text.c_str()),
                                                  ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
  });
  if (length.month < 0 || length.day < 0 || length.time < 0)
    throw invalid(option, given, "a length of time that is not negative");
  // The server would take a bare number for seconds, which nobody means by a retention of 30.
  if (length.time > 0 && given.find_first_not_of("0123456789.+ \t\n") == std::string::npos)
    throw invalid(option, given, R"(a length of time with its unit, such as "30 days")");
  if (has_unit_m(given)) throw invalid(option, given, R"(spelled with "months" or "minutes")");
  return length;
}

// Zero unless the relation is partitioned by ranges of one plain column.
AttrNumber range_column_of(Oid relation) {
  return pg::call([&] {
    Relation opened = relation_open(relation, AccessShareLock);
    PartitionKey key = RelationGetPartitionKey(opened);
    const bool fits = key != nullptr && key->strategy == PARTITION_STRATEGY_RANGE && key->partnatts == 1;
    const AttrNumber column = fits ? key->partattrs[0] : AttrNumber{0};
    relation_close(opened, NoLock);
    return column;
  });
}

}  // namespace

PartitionScheme::PartitionScheme(const TargetTable& target, const Options& options) {
  if (target.engine != Engine::Plain) {
    const bool is_hypertable = target.engine == Engine::Hypertable;
    throw Error(sqlstate::wrong_object_type,
                concat(R"(option "partition_interval" does not fit )", target.name, ": it is a ",
                       is_hypertable ? "hypertable" : "Citus table"))
        .with_hint(is_hypertable
                       ? "Leave the option out: TimescaleDB makes the chunks."
                       : "Leave the option out, and make partitions ahead with create_time_partitions.");
  }
  if (const AttrNumber attribute = range_column_of(target.relation); attribute > 0) {
    column_ = attribute - 1;
    type_ = pg::call([&] { return getBaseType(target.columns[column_].type); });
  }
  if (type_ != TIMESTAMPTZOID && type_ != TIMESTAMPOID && type_ != DATEOID) {
    throw Error(sqlstate::wrong_object_type,
                concat(R"(option "partition_interval" does not fit )", target.name))
        .with_detail(
            "The target must be partitioned by range on one column of type timestamptz, timestamp or date.");
  }
  read_interval(options.partition_interval.value_or(""));
  read_limits(options);
}

void PartitionScheme::read_interval(const std::string& text) {
  constexpr std::string_view option = "partition_interval";
  const Interval length = parse_length(option, text);
  months_ = length.month;
  micros_ = std::min(length.day, 1000) * USECS_PER_DAY + std::min(length.time, 2 * longest_period);
  if (months_ > MONTHS_PER_YEAR || micros_ > longest_period || (months_ == 0 && micros_ < USECS_PER_HOUR))
    throw invalid(option, text, "from 1 hour to 1 year");
  if (months_ > 0 ? micros_ > 0 : micros_ % USECS_PER_MINUTE != 0)
    throw invalid(option, text, "a whole number of months, days, hours or minutes");
  if (type_ == DATEOID && !has_whole_days())
    throw invalid(option, text, "whole days or months for a column of type date");
}

void PartitionScheme::read_limits(const Options& options) {
  const TimestampTz instant = GetCurrentTimestamp();
  const auto as_column = [&](TimestampTz time) {
    if (type_ != TIMESTAMPTZOID) time = convert(timestamptz_timestamp, time);
    // A date is older than a time only once its whole day is.
    return type_ == DATEOID && !TIMESTAMP_NOT_FINITE(time) ? divide_down(time, USECS_PER_DAY) * USECS_PER_DAY
                                                           : time;
  };
  const auto from_now = [&](PGFunction shift, std::string_view option, const std::string& given) {
    Interval length = parse_length(option, given);
    return as_column(blaming(option, given, [&] {
      return DatumGetTimestampTz(
          DirectFunctionCall2(shift, TimestampTzGetDatum(instant), IntervalPGetDatum(&length)));
    }));
  };
  now_ = as_column(instant);
  latest_ = std::min(from_now(timestamptz_pl_interval, "max_future", options.max_future), last_with_period);
  if (!options.retention) return;
  const Interval retention = parse_length("retention", *options.retention);
  if (retention.month == 0 && retention.day == 0 && retention.time == 0) {
    throw invalid("retention", *options.retention, "longer than zero")
        .with_hint("To keep everything, set it to null.");
  }
  oldest_kept_ = from_now(timestamptz_mi_interval, "retention", *options.retention);
}

PartitionTime PartitionScheme::time_of(Datum value) const {
  if (type_ != DATEOID) return DatumGetTimestamp(value);
  const DateADT days = DatumGetDateADT(value);
  if (DATE_IS_NOBEGIN(days)) return DT_NOBEGIN;
  // Dates go on for longer than timestamps do.
  return days >= END_TIMESTAMP / USECS_PER_DAY ? DT_NOEND : days * USECS_PER_DAY;
}

bool PartitionScheme::has_whole_days() const {
  return micros_ % USECS_PER_DAY == 0;
}

// Shorter periods follow UTC, whose hours are never repeated or left out.
bool PartitionScheme::follows_time_zone() const {
  return type_ == TIMESTAMPTZOID && has_whole_days();
}

PartitionTime PartitionScheme::clock_at_start(int64 number) const {
  if (months_ == 0) return first_monday + number * micros_;
  const int64 years = divide_down(number * months_, MONTHS_PER_YEAR);
  const auto month = static_cast<int>(number * months_ - years * MONTHS_PER_YEAR);
  return (date2j(static_cast<int>(years) + first_year, month + 1, 1) - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY;
}

PartitionTime PartitionScheme::start_of(int64 number) const {
  const PartitionTime clock = clock_at_start(number);
  return follows_time_zone() ? convert(timestamp_timestamptz, clock) : clock;
}

int64 PartitionScheme::number_of(PartitionTime time) const {
  const PartitionTime clock = follows_time_zone() ? convert(timestamptz_timestamp, time) : time;
  const Day day = day_of(clock);
  int64 number = months_ == 0
                     ? divide_down(clock - first_monday, micros_)
                     : divide_down(int64{day.year - first_year} * MONTHS_PER_YEAR + day.month - 1, months_);
  // Where clocks are put back across midnight, a day starts at its second one.
  while (time < start_of(number)) --number;
  while (time >= start_of(number + 1)) ++number;
  return number;
}

bool PartitionScheme::has_period(PartitionTime time) {
  return first_with_period <= time && time <= last_with_period;
}

Period PartitionScheme::period_of(PartitionTime time) const {
  const int64 number = number_of(time);
  return {start_of(number), start_of(number + 1)};
}

std::string PartitionScheme::text_of(PartitionTime time) const {
  return pg::call([&] {
    const Datum value = TimestampGetDatum(time);
    return DatumGetCString(
        type_ == DATEOID
            ? DirectFunctionCall1(date_out, DirectFunctionCall1(timestamp_date, value))
            : DirectFunctionCall1(type_ == TIMESTAMPOID ? timestamp_out : timestamptz_out, value));
  });
}

std::string PartitionScheme::label_of(PartitionTime time) const {
  const PartitionTime clock = clock_at_start(number_of(time));
  const Day day = day_of(clock);
  std::string label = day.year > 0 ? padded(day.year, 4) : padded(1 - day.year, 4) + "bc";
  if (months_ < MONTHS_PER_YEAR) label += concat('_', padded(day.month, 2));
  if (months_ == 0) label += concat('_', padded(day.day, 2));
  if (has_whole_days()) return label;
  const int64 minutes = (clock - divide_down(clock, USECS_PER_DAY) * USECS_PER_DAY) / USECS_PER_MINUTE;
  return concat(label, '_', padded(minutes / MINS_PER_HOUR, 2), padded(minutes % MINS_PER_HOUR, 2));
}

void check_options_need_no_interval(const Options& options) {
  const Options defaults;
  const auto refuse_if = [](bool is_set, std::string_view option) {
    if (!is_set) return;
    throw Error(sqlstate::invalid_parameter,
                concat("option ", in_quotes(option), R"( needs the option "partition_interval")"));
  };
  refuse_if(options.retention.has_value(), "retention");
  refuse_if(options.max_future != defaults.max_future, "max_future");
  refuse_if(options.max_partitions != defaults.max_partitions, "max_partitions");
}

}  // namespace kafka_stream
