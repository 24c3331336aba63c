#include "convert/numeric.h"

#include <algorithm>

#include "convert/number_reader.h"
#include "pg/encoding.h"

extern "C" {
#include "utils/fmgrprotos.h"
#include "utils/pg_locale.h"
}

namespace kafka_stream::convert {
namespace {

// The server keeps this layout in no header, but it is that of data on disk, so it cannot change. A number
// is groups of four digits; its weight is the power of 10,000 of the first, and its scale the digits shown
// after the point. A header of one word serves small weights and scales, and one of two words the rest.
constexpr int group_digits = 4;
constexpr int group_base = 10'000;
constexpr uint16_t not_a_number = 0xC000;
constexpr uint16_t plus_infinity = 0xD000;
constexpr uint16_t minus_infinity = 0xF000;
constexpr uint16_t long_negative = 0x4000;
constexpr uint16_t short_header = 0x8000;
constexpr uint16_t short_negative = 0x2000;
constexpr int short_scale_shift = 7;
constexpr uint16_t short_weight_mask = 0x7F;
constexpr int64_t largest_short = 63;
constexpr int64_t largest_scale = 0x3FFF;
constexpr int64_t largest_weight = INT16_MAX;

struct Groups {
  uint16_t* digits = nullptr;
  int64_t count = 0;
  int64_t weight = 0;

  int64_t digits_before_point() const {
    int64_t total = weight * group_digits;
    for (int rest = digits[0]; rest != 0; rest /= 10) ++total;
    return total;
  }
};

// The digits from `first` up to `end`, rounded half away from zero by the one at `end`.
Groups group_digits_of(const Decimal& number, int64_t first, int64_t end, Arena& arena) {
  // Shifts and masks, unlike division, round negative powers down.
  const auto weight_of = [&](int64_t index) { return (number.point() - 1 - index) >> 2; };
  const auto unit_of = [&](int64_t index) { return powers_of_ten[(number.point() - 1 - index) & 3]; };
  Groups groups;
  groups.weight = weight_of(first - 1);  // Leaves room for a carry.
  groups.count = groups.weight - weight_of(end - 1) + 1;
  groups.digits = arena.allocate_array<uint16_t>(groups.count);
  std::fill_n(groups.digits, groups.count, 0);
  for (int64_t i = first; i < end; ++i) {
    groups.digits[groups.weight - weight_of(i)] += number.digit(i) * unit_of(i);
  }
  if (number.digit(end) >= 5) {
    uint16_t* group = groups.digits + groups.count - 1;
    for (*group += unit_of(end - 1); *group >= group_base; ++*--group) *group -= group_base;
  }
  while (groups.count > 0 && groups.digits[groups.count - 1] == 0) --groups.count;
  if (groups.count == 0) return {};
  for (; groups.digits[0] == 0; --groups.count, --groups.weight) ++groups.digits;
  return groups;
}

std::string_view assemble(std::initializer_list<int64_t> header, const Groups& groups, Arena& arena) {
  char* varlena = allocate_varlena((header.size() + groups.count) * sizeof(uint16_t), arena);
  auto* word = reinterpret_cast<uint16_t*>(varlena + VARHDRSZ);
  for (const int64_t part : header) *word++ = static_cast<uint16_t>(part);
  for (int64_t i = 0; i < groups.count; ++i) *word++ = groups.digits[i];
  return {varlena, VARSIZE(varlena)};
}

class NumericConverter final : public TypeConverter {
  using TypeConverter::TypeConverter;

  Datum to_datum(const Value& value, Arena& arena) override {
    const auto encoded = encode_numeric(read_number(value, target_, arena), target_.typmod, arena);
    if (!encoded) throw target_.out_of_range(value);
    return PointerGetDatum(encoded->data());
  }
};

// cash_in takes its separators from lc_monetary and skips those it finds, so that 1,5 can become 15.
class MoneyConverter final : public TypeConverter {
 public:
  explicit MoneyConverter(const Target& target)
      : TypeConverter(target), symbol_(pg::from_server_lossy(pg::call(PGLC_localeconv)->currency_symbol)) {
    if (symbol_.empty()) symbol_ = "$";
  }

 private:
  Datum to_datum(const Value& value, Arena& arena) override {
    const Decimal number = read_number(without_symbol(value, arena), target_, arena);
    const auto encoded = encode_numeric(number, -1, arena);
    if (!encoded || number.form != Decimal::Form::Finite) throw target_.out_of_range(value);
    return call_about(value,
                      [&] { return DirectFunctionCall1(numeric_cash, PointerGetDatum(encoded->data())); });
  }

  Value without_symbol(const Value& value, Arena& arena) const {
    if (value.kind() != Kind::String || target_.rules.scale) return value;
    std::string_view text = trim(value.text());
    const std::string_view sign = text.substr(0, text.starts_with('-') ? 1 : 0);
    text.remove_prefix(sign.size());
    if (text.starts_with(symbol_)) {
      text.remove_prefix(symbol_.size());
    } else if (text.ends_with(symbol_)) {
      text.remove_suffix(symbol_.size());
    } else {
      return value;
    }
    return Value::string(arena.copy(concat(sign, trim(text)))).as(value.logical());
  }

  std::string symbol_;
};

}  // namespace

std::optional<std::string_view> encode_numeric(const Decimal& number, int32 typmod, Arena& arena) {
  const bool declared = typmod >= static_cast<int32>(VARHDRSZ);
  if (number.form == Decimal::Form::NotANumber) return assemble({not_a_number}, {}, arena);
  if (number.form == Decimal::Form::Infinite) {
    if (declared) return std::nullopt;
    return assemble({number.negative ? minus_infinity : plus_infinity}, {}, arena);
  }

  int64_t scale = number.digit_count() - number.point();
  int64_t most_before_point = (largest_weight + 1) * group_digits;
  if (declared) {
    // The precision is in the upper half, and the scale is a signed number of 11 bits.
    const int32 packed = typmod - VARHDRSZ;
    scale = ((packed & 0x7FF) ^ 0x400) - 0x400;
    most_before_point = (packed >> 16) - scale;
  }
  if (scale > largest_scale) return std::nullopt;

  const int64_t first = number.first_significant();
  const int64_t end = std::min(number.point() + scale, number.digit_count());
  Groups groups;
  if (first < number.digit_count() && first <= end) {
    if (number.point() - first > most_before_point) return std::nullopt;
    groups = group_digits_of(number, first, end, arena);
    if (groups.count > 0 && groups.digits_before_point() > most_before_point) return std::nullopt;
  }

  const bool negative = number.negative && groups.count > 0;
  const int64_t shown = std::max<int64_t>(scale, 0);
  if (shown > largest_short || groups.weight > largest_short || groups.weight < -largest_short - 1) {
    return assemble({(negative ? long_negative : 0) | shown, groups.weight}, groups, arena);
  }
  const int64_t sign = negative ? short_negative : 0;
  return assemble({short_header | sign | shown << short_scale_shift | (groups.weight & short_weight_mask)},
                  groups, arena);
}

ConverterPtr make_numeric(const Target& target) {
  return std::make_unique<NumericConverter>(target);
}

ConverterPtr make_money(const Target& target) {
  return std::make_unique<MoneyConverter>(target);
}

}  // namespace kafka_stream::convert
