#pragma once

#include "convert/target.h"

#include "convert/decimal.h"

namespace kafka_stream::convert {

// The bytes that numeric_in would give, header included; none if the number does not fit.
std::optional<std::string_view> encode_numeric(const Decimal& number, int32 typmod, Arena& arena);

}  // namespace kafka_stream::convert
