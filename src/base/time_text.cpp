#include "base/time_text.h"

#include <chrono>

#include "base/text.h"

namespace kafka_stream {
namespace {

using Nanos = __int128;

constexpr int64_t second = 1'000'000'000;
constexpr int64_t day = 86'400 * second;

int64_t nanos_in(TimeUnit unit) {
  switch (unit) {
    case TimeUnit::Days: return day;
    case TimeUnit::Seconds: return second;
    case TimeUnit::Millis: return second / 1000;
    case TimeUnit::Micros: return 1000;
    default: return 1;
  }
}

// None if it has an exponent, is finer than a nanosecond, or has more seconds than 63 bits hold.
std::optional<Nanos> to_nanos(std::string_view count, TimeUnit unit) {
  const bool is_negative = count.starts_with('-');
  int64_t step = nanos_in(unit);
  Nanos total = 0;
  bool in_fraction = false;
  for (const char digit : count.substr(is_negative ? 1 : 0)) {
    if (digit == '.') {
      in_fraction = true;
      continue;
    }
    if (digit < '0' || digit > '9' || (in_fraction && step % 10 != 0)) return std::nullopt;
    if (in_fraction) {
      step /= 10;
    } else {
      total *= 10;
    }
    total += Nanos{step} * (digit - '0');
    if (total > Nanos{INT64_MAX} * second) return std::nullopt;
  }
  return is_negative ? -total : total;
}

std::string padded(int64_t number, size_t width) {
  std::string digits = std::to_string(number);
  if (digits.size() < width) digits.insert(0, width - digits.size(), '0');
  return digits;
}

std::string spell_fraction(int64_t nanos) {
  if (nanos == 0) return {};
  const std::string digits = padded(nanos, 9);
  return concat('.', digits.substr(0, digits.find_last_not_of('0') + 1));
}

std::string spell_clock(int64_t nanos) {
  const int64_t seconds = nanos / second;
  return concat(padded(seconds / 3600, 2), ':', padded(seconds / 60 % 60, 2), ':', padded(seconds % 60, 2),
                spell_fraction(nanos % second));
}

std::string spell_length(Nanos nanos) {
  const Nanos size = nanos < 0 ? -nanos : nanos;
  return concat(nanos < 0 ? "PT-" : "PT", static_cast<int64_t>(size / second),
                spell_fraction(static_cast<int64_t>(size % second)), 'S');
}

std::string spell_since_1970(Nanos nanos, bool has_clock, bool is_utc) {
  namespace chrono = std::chrono;
  const auto clock = static_cast<int64_t>((nanos % day + day) % day);
  const auto days = static_cast<int64_t>((nanos - clock) / day);
  // The library's years have 16 bits, but the calendar repeats itself.
  constexpr int64_t days_in_400_years = 146'097;
  const chrono::year_month_day date{chrono::sys_days(chrono::days(days % days_in_400_years))};
  const int64_t year = static_cast<int>(date.year()) + days / days_in_400_years * 400;
  return concat(padded(year > 0 ? year : 1 - year, 4), '-', padded(static_cast<unsigned>(date.month()), 2),
                '-', padded(static_cast<unsigned>(date.day()), 2), has_clock ? 'T' + spell_clock(clock) : "",
                is_utc ? "Z" : "", year > 0 ? "" : " BC");
}

}  // namespace

std::optional<std::string> spell_time(const Value& value) {
  if (value.kind() != Kind::Number || value.unit() == TimeUnit::None) return std::nullopt;
  const std::optional<Nanos> nanos = to_nanos(value.text(), value.unit());
  if (!nanos) return std::nullopt;
  switch (value.logical()) {
    case Logical::Instant: return spell_since_1970(*nanos, true, true);
    case Logical::LocalTimestamp:
      return spell_since_1970(*nanos, value.unit() != TimeUnit::Days || *nanos % day != 0, false);
    case Logical::TimeOfDay:
      if (*nanos < 0 || *nanos > day) return std::nullopt;
      return spell_clock(static_cast<int64_t>(*nanos));
    case Logical::Duration: return spell_length(*nanos);
    default: return std::nullopt;
  }
}

}  // namespace kafka_stream
