#include "convert/moment.h"

#include <chrono>
#include <cmath>

namespace kafka_stream::convert {
namespace {

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool at_end() const { return rest_.empty(); }
  bool at_digit() const { return !rest_.empty() && is_digit(rest_.front()); }
  std::string_view rest() const { return rest_; }

  bool take(char letter) {
    if (!rest_.starts_with(letter)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  // Exactly `count` digits, for a number no larger than `largest`.
  bool take_number(size_t count, int largest, int& number) {
    if (rest_.size() < count) return false;
    int read = 0;
    for (size_t i = 0; i < count; ++i) {
      if (!is_digit(rest_[i])) return false;
      read = read * 10 + (rest_[i] - '0');
    }
    if (read > largest) return false;
    number = read;
    rest_.remove_prefix(count);
    return true;
  }

  bool take_fraction(int32_t& micros) {
    constexpr int micro_digits = 6;
    constexpr int exact_in_a_double = 15;
    int64_t digits = 0;
    int count = 0;
    for (; at_digit() && count < exact_in_a_double; ++count, rest_.remove_prefix(1)) {
      digits = digits * 10 + (rest_.front() - '0');
    }
    if (count <= micro_digits) {
      micros = static_cast<int32_t>(digits * powers_of_ten[micro_digits - count]);
    } else {
      // The server rounds through a double, and a tie must fall the same way here.
      const double fraction = static_cast<double>(digits) / static_cast<double>(powers_of_ten[count]);
      micros = static_cast<int32_t>(std::rint(fraction * USECS_PER_SEC));
    }
    return count > 0;
  }

 private:
  std::string_view rest_;
};

bool set_date(int year, int month, int day, Moment& moment) {
  namespace chrono = std::chrono;
  const chrono::year_month_day date = chrono::year(year) / month / day;
  if (year == 0 || !date.ok()) return false;
  moment.day = chrono::sys_days(date).time_since_epoch().count() - (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE);
  return true;
}

bool take_offset_to_end(Scanner& scanner, Moment& moment) {
  if (scanner.at_end()) return true;
  int hours = 0;
  int minutes = 0;
  int sign = 1;
  const bool spaced = scanner.take(' ');
  if (spaced && scanner.rest() == "UTC") {
    moment.offset = 0;
    return true;
  }
  if (!scanner.take('Z')) {
    if (scanner.take('-')) {
      sign = -1;
    } else if (!scanner.take('+')) {
      return false;
    }
    if (!scanner.take_number(2, MAX_TZDISP_HOUR, hours)) return false;
    if ((scanner.take(':') || scanner.at_digit()) && !scanner.take_number(2, 59, minutes)) return false;
  }
  moment.offset = sign * (hours * SECS_PER_HOUR + minutes * SECS_PER_MINUTE);
  // Java follows the offset with its zone in brackets, which adds nothing to the instant.
  return scanner.at_end() || (scanner.take('[') && scanner.rest().ends_with(']'));
}

bool take_time_to_end(Scanner& scanner, Moment& moment) {
  int hour = 0;
  int minute = 0;
  int second = 0;
  if (!scanner.take_number(2, 23, hour) || !scanner.take(':') || !scanner.take_number(2, 59, minute))
    return false;
  if (scanner.take(':')) {
    if (!scanner.take_number(2, 59, second)) return false;
    if ((scanner.take('.') || scanner.take(',')) && !scanner.take_fraction(moment.micro)) return false;
  }
  moment.second = hour * SECS_PER_HOUR + minute * SECS_PER_MINUTE + second;
  return take_offset_to_end(scanner, moment);
}

}  // namespace

Moment Moment::from_micros(Int128 since_2000, std::optional<int32_t> offset) {
  Moment moment;
  const auto narrow = static_cast<int64_t>(since_2000);
  moment.day =
      static_cast<int64_t>(narrow == since_2000 ? narrow / USECS_PER_DAY : since_2000 / USECS_PER_DAY);
  auto time = static_cast<int64_t>(since_2000 - Int128{moment.day} * USECS_PER_DAY);
  if (time < 0) {
    time += USECS_PER_DAY;
    --moment.day;
  }
  moment.second = static_cast<int32_t>(time / USECS_PER_SEC);
  moment.micro = static_cast<int32_t>(time % USECS_PER_SEC);
  moment.offset = offset;
  return moment;
}

Int128 round_to_precision(Int128 micros, int32 typmod) {
  if (typmod < 0 || typmod >= MAX_TIMESTAMP_PRECISION) return micros;
  const int64_t step = powers_of_ten[MAX_TIMESTAMP_PRECISION - typmod];
  return (micros + (micros < 0 ? -step : step) / 2) / step * step;
}

// With all its calls inlined, the scanner stays in registers.
[[gnu::flatten]] bool parse_iso_timestamp(std::string_view text, Moment& moment) {
  Scanner scanner(text);
  int year = 0;
  int month = 0;
  int day = 0;
  if (!scanner.take_number(4, 9999, year) || !scanner.take('-') || !scanner.take_number(2, 12, month) ||
      !scanner.take('-') || !scanner.take_number(2, 31, day) || !set_date(year, month, day, moment)) {
    return false;
  }
  return scanner.at_end() || ((scanner.take('T') || scanner.take(' ')) && take_time_to_end(scanner, moment));
}

bool parse_iso_time(std::string_view text, Moment& moment) {
  Scanner scanner(text);
  return take_time_to_end(scanner, moment);
}

size_t parse_compact_timestamp(std::string_view digits, Moment& moment) {
  Scanner scanner(digits);
  int year = 0;
  int month = 0;
  int day = 0;
  if (!scanner.take_number(4, 9999, year) || ((year < 1800 || year > 2200) && year != 9999) ||
      !scanner.take_number(2, 12, month) || !scanner.take_number(2, 31, day) ||
      !set_date(year, month, day, moment)) {
    return 0;
  }
  int hour = 0;
  int minute = 0;
  int second = 0;
  if (scanner.take_number(2, 23, hour) && scanner.take_number(2, 59, minute))
    scanner.take_number(2, 59, second);
  moment.second = hour * SECS_PER_HOUR + minute * SECS_PER_MINUTE + second;
  return digits.size() - scanner.rest().size();
}

}  // namespace kafka_stream::convert
