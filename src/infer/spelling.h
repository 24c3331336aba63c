#pragma once

#include "base/options.h"
#include "base/value.h"
#include "format/declared_type.h"

namespace kafka_stream {

// The narrowest type that holds a value with no loss. Unknown for a null, and Double for the words for NaN
// and the infinities, which say nothing more than that.
Datatype datatype_of(const Value& value, const Options& options);

// The unit under which a number is a time in the years 2000 to 2100, if there is one.
TimeUnit unit_as_time(const Value& value, const Options& options);

}  // namespace kafka_stream
