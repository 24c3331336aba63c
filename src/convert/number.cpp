// Booleans, integers and floats.
#include "convert/number_reader.h"

#include <charconv>
#include <limits>

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/builtins.h"
}

namespace kafka_stream::convert {
namespace {

class BooleanConverter final : public TypeConverter {
  using TypeConverter::TypeConverter;

  Datum to_datum(const Value& value, Arena& /*arena*/) override {
    if (value.kind() == Kind::Boolean) return BoolGetDatum(value.truth());
    if (value.kind() != Kind::String && value.kind() != Kind::Number) throw target_.wrong_kind(value);
    if (value.text() == "true") return BoolGetDatum(true);
    if (value.text() == "false") return BoolGetDatum(false);

    const std::string_view text = trim(value.text());
    // The server's parser stops at a zero byte, and may read one byte past a short text.
    const std::string word(text.substr(0, sizeof("false")));
    bool truth = false;
    if (word.find('\0') == std::string::npos && parse_bool(word.c_str(), &truth)) return BoolGetDatum(truth);

    Decimal number;
    const std::optional<FixedPoint> size = parse_decimal(text, number) ? number.fixed_point() : std::nullopt;
    if (size && size->is_whole() && size->whole <= (number.negative ? 0 : 1)) {
      return BoolGetDatum(size->whole == 1);
    }
    throw target_.refuse(sqlstate::invalid_text, value, "it is not true, false, yes, no, on, off, 1 or 0");
  }
};

template <typename Integer>
class IntegerConverter final : public TypeConverter {
  using TypeConverter::TypeConverter;

  Datum to_datum(const Value& value, Arena& arena) override {
    if (value.kind() == Kind::Number ||
        (value.kind() == Kind::String && value.logical() != Logical::Bits && !target_.rules.scale)) {
      if (target_.rules.type_inferred) check_keeps_padding(value, target_);
      if (const std::optional<Integer> plain = parse_integer<Integer>(value.text())) return datum_of(*plain);
    }
    const Decimal number = read_number(value, target_, arena);
    const std::optional<FixedPoint> size = number.fixed_point();
    if (number.form != Decimal::Form::Finite || !size) throw too_large(value);
    if (!size->is_whole()) {
      throw target_.refuse(sqlstate::invalid_text, value, "it has a fraction")
          .with_hint(retype_hint("numeric"));
    }
    const Int128 integer = number.negative ? -size->whole : size->whole;
    if (integer != static_cast<Integer>(integer)) throw too_large(value);
    return datum_of(static_cast<Integer>(integer));
  }

  Error too_large(const Value& value) const {
    return target_.out_of_range(value).with_hint(retype_hint("numeric"));
  }

  static Datum datum_of(Integer integer) {
    static_assert(FLOAT8PASSBYVAL, "64-bit values are converted without allocating");
    return static_cast<Datum>(integer);
  }
};

template <typename Float>
class FloatConverter final : public TypeConverter {
  using TypeConverter::TypeConverter;

  Datum to_datum(const Value& value, Arena& arena) override {
    const Decimal number = read_number(value, target_, arena);
    if (number.form == Decimal::Form::NotANumber) return datum_of(std::numeric_limits<Float>::quiet_NaN());
    Float size = std::numeric_limits<Float>::infinity();
    if (number.form == Decimal::Form::Finite) {
      const std::string_view text = number.unsigned_text;
      // A float's few digits are nearer to another double than the one that equals it.
      // NOLINTNEXTLINE(bugprone-branch-clone): the two differ for a column of doubles.
      size = value.storage() == Storage::Float32 ? parse<float>(text, value) : parse<Float>(text, value);
      if constexpr (std::is_same_v<Float, float>) {
        if (target_.rules.type_inferred && value.storage() != Storage::Float32)
          check_is_float(size, number, value);
      }
    }
    return datum_of(number.negative ? -size : size);
  }

  // A schema's next version may promote a float to a double.
  void check_is_float(float rounded, const Decimal& number, const Value& value) const {
    // Java spells some large floats with more digits than they need.
    if (number.exponent != 0 && number.digit_count() <= std::numeric_limits<float>::max_digits10) return;
    const auto exact = parse<double>(number.unsigned_text, value);
    std::array<char, 32> shortest{};
    const char* end = std::to_chars(shortest.begin(), shortest.end(), rounded).ptr;
    if (exact == rounded || exact == parse<double>({shortest.data(), end}, value)) return;
    throw target_.refuse(sqlstate::out_of_range, value, "some of its digits would be lost")
        .with_hint(keep_or_accept("double precision"));
  }

  template <typename Parsed>
  Parsed parse(std::string_view text, const Value& value) const {
    Parsed size{};
    if (std::from_chars(text.data(), text.data() + text.size(), size).ec == std::errc()) return size;
    throw target_.out_of_range(value);
  }

  static Datum datum_of(Float number) {
    if constexpr (std::is_same_v<Float, float>) {
      return Float4GetDatum(number);
    } else {
      return Float8GetDatum(number);
    }
  }
};

}  // namespace

ConverterPtr make_boolean(const Target& target) {
  return std::make_unique<BooleanConverter>(target);
}

ConverterPtr make_integer(const Target& target) {
  switch (target.type) {
    case INT2OID: return std::make_unique<IntegerConverter<int16_t>>(target);
    case INT4OID: return std::make_unique<IntegerConverter<int32_t>>(target);
    case INT8OID: return std::make_unique<IntegerConverter<int64_t>>(target);
    case XID8OID: return std::make_unique<IntegerConverter<uint64_t>>(target);
    default: return std::make_unique<IntegerConverter<uint32_t>>(target);
  }
}

ConverterPtr make_float(const Target& target) {
  if (target.type == FLOAT4OID) return std::make_unique<FloatConverter<float>>(target);
  return std::make_unique<FloatConverter<double>>(target);
}

}  // namespace kafka_stream::convert
