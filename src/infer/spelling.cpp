#include "infer/spelling.h"

#include "convert/number_reader.h"
#include "convert/time_count.h"

#include <algorithm>
#include <cstdlib>

namespace kafka_stream {
namespace {

using enum Datatype;

Datatype of_number(const convert::Decimal& number) {
  // A value in the upper half of bigint's range is likely to be one of a wider range, as a hash is.
  constexpr int64_t largest_safe = int64_t{1} << 62;
  constexpr int64_t most_digits = 16'000;
  if (std::abs(number.exponent) + number.digit_count() > most_digits) return Text;
  if (number.whole.size() != number.unsigned_text.size()) return Numeric;
  const std::optional<convert::FixedPoint> size = number.fixed_point();
  return size && size->whole < largest_safe ? Bigint : Numeric;
}

bool is_uuid(std::string_view text) {
  constexpr std::string_view pattern = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  return std::equal(text.begin(), text.end(), pattern.begin(), pattern.end(), [](char letter, char wanted) {
    return wanted == '-' ? letter == '-' : std::isxdigit(static_cast<unsigned char>(letter)) != 0;
  });
}

// 2024/01/02, and 1.2.2024 if its order is known, as ISO 8601 has them. Empty for other text.
std::string with_iso_date(std::string_view text, const Options& options) {
  const std::string_view date = text.substr(0, text.find(' '));
  const size_t mark = date.find_first_of("./-");
  if (mark == std::string_view::npos || date.size() > sizeof("2024-01-02")) return {};
  std::vector<std::string_view> parts = split(date, date[mark]);
  if (parts.size() != 3) return {};
  if (parts[0].size() != 4) {
    if (!options.date_order) return {};
    if (options.date_order == kafka_stream::DateOrder::Mdy) std::swap(parts[0], parts[1]);
    std::swap(parts[0], parts[2]);
  } else if (date[mark] == '.') {
    return {};  // As likely a version.
  }
  const auto padded = [](std::string_view part) { return concat(part.size() == 1 ? "0" : "", part); };
  return concat(parts[0], '-', padded(parts[1]), '-', padded(parts[2]), text.substr(date.size()));
}

Datatype of_time_text(std::string_view text, const Options& options) {
  convert::Moment moment;
  if (!convert::parse_iso_timestamp(text, moment)) {
    moment = {};
    if (!convert::parse_iso_timestamp(with_iso_date(text, options), moment)) return Text;
  }
  if (moment.offset) return Instant;
  return text.find(':') == std::string_view::npos ? Date : Timestamp;
}

Datatype of_text(const Value& value, const Options& options) {
  const bool is_untyped = value.logical() == Logical::Untyped;
  const std::string_view text = is_untyped ? trim(value.text()) : value.text();
  convert::Decimal number;
  if (is_uuid(value.text())) return Uuid;
  if (convert::parse_non_finite(text, number)) return Double;
  if (!is_untyped) return of_time_text(text, options);
  if (text.size() <= sizeof("false") && (lower_ascii(text) == "true" || lower_ascii(text) == "false"))
    return Boolean;
  Arena arena;
  if (!convert::parse_number_text(text, options, arena, number)) return of_time_text(text, options);
  // 12E3 is a code more often than it is a number, and 10.200.100.150 an address.
  const bool is_code = (text.find_first_of("eE") != std::string_view::npos &&
                        text.find_first_of(".,-+", 1) == std::string_view::npos) ||
                       std::count(text.begin(), text.end(), '.') == 3;
  return is_code || convert::has_padding(text) ? Text : of_number(number);
}

}  // namespace

Datatype datatype_of(const Value& value, const Options& options) {
  switch (value.logical()) {
    case Logical::Instant: return Instant;
    case Logical::LocalTimestamp: return value.unit() == TimeUnit::Days ? Date : Timestamp;
    case Logical::TimeOfDay: return Time;
    case Logical::Duration: return Interval;
    case Logical::Bits: return Bits;
    default: break;
  }
  convert::Decimal number;
  switch (value.kind()) {
    case Kind::Null: return Unknown;
    case Kind::Boolean: return Boolean;
    case Kind::Number: return convert::parse_decimal(value.text(), number) ? of_number(number) : Double;
    case Kind::String: return of_text(value, options);
    case Kind::Bytes: return Bytes;
    case Kind::Array: return Array;
    case Kind::Record: return Record;
  }
  return Unknown;
}

TimeUnit unit_as_time(const Value& value, const Options& options) {
  Arena arena;
  convert::Decimal count;
  const bool is_number =
      value.kind() == Kind::Number
          ? convert::parse_decimal(value.text(), count)
          : value.kind() == Kind::String && convert::parse_number_text(value.text(), options, arena, count);
  return is_number ? convert::evident_unit(count) : TimeUnit::None;
}

}  // namespace kafka_stream
