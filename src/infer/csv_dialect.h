#pragma once

#include <span>
#include <string>

#include "base/message.h"
#include "base/options.h"
#include "base/value.h"

namespace kafka_stream {

// The options that these CSV messages call for and `given` does not set, as a JSON object. Each partition's
// messages come together, the oldest first.
std::string recognise_csv(std::span<const Message> messages, const Value& given, const Options& options);

}  // namespace kafka_stream
