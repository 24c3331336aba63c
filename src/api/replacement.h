#pragma once

#include <optional>

#include "catalog/streams.h"

namespace kafka_stream {

// What or_replace makes of a stream, checked; nothing if that is what it is already. It keeps its owner, and
// what it has learnt or fixed that the new definition does not speak against.
std::optional<catalog::Stream> replacement(const catalog::Stream& before, catalog::Stream wanted);

}  // namespace kafka_stream
