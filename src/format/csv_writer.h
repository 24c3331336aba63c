#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/options.h"
#include "base/value.h"

namespace kafka_stream {

// The text of a Boolean, a Number or a String, or the bytes of Bytes.
std::string_view scalar_text(const Value& value);

// One line of scalars with no line ending, by the options delimiter, quote and null. Throws if readers would
// take it for a blank line.
void append_csv(std::span<const Field> fields, const Options& options, std::string& out);

}  // namespace kafka_stream
