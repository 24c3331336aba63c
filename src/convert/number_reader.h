#pragma once

#include "convert/target.h"

#include "convert/decimal.h"

namespace kafka_stream::convert {

// The number that `text` spells under the option decimal_separator, if it spells exactly one.
bool parse_number_text(std::string_view text, const Options& options, Arena& arena, Decimal& number);

// Whether digits have a plus or a zero before them that a number would lose, as a phone number or a code has.
bool has_padding(std::string_view text);
// Throws for such text if the column's type was inferred.
void check_keeps_padding(const Value& value, const Target& target);

Error needs_decimal_comma(const Value& value, const Target& target);

// The number that any kind of value stands for. It may point into `value` or `arena`.
Decimal read_number(const Value& value, const Target& target, Arena& arena);

}  // namespace kafka_stream::convert
