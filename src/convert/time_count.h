#pragma once

#include "convert/moment.h"

// Numbers that count units of time.
namespace kafka_stream::convert {

// Whether `value` is a number, or text that spells one. Throws for the kinds that no time type takes.
bool read_count(const Value& value, const Target& target, Arena& arena, Decimal& count);

// From the value's schema, or as the user set it. An inferred unit says nothing about other types.
TimeUnit stated_unit(const Value& value, const Target& target);

Error needs_unit(const Value& value, const Target& target, std::string_view cause = "its unit is not known");

// The unit that a timestamp column would infer from this count, or none.
TimeUnit evident_unit(const Decimal& count);

enum class Rounding : uint8_t { HalfEven, Down };

// Exact but for the rounding. A count beyond every type's range gives some result that is beyond it too.
Int128 to_micros(const Decimal& count, TimeUnit unit, Rounding rounding = Rounding::HalfEven);

// The moment that a count since 1970 stands for. For a timestamp, this may fix the column's unit.
Moment read_epoch(const Value& value, const Decimal& count, const Target& target);

// A shortcut for the commonest case: a whole number, of a known unit, in the years 2000 to 2100. Returns the
// instant as a timestamptz.
std::optional<int64_t> read_usual_epoch(const Value& value, const Target& target);

}  // namespace kafka_stream::convert
