#pragma once

#include <string>

#include "catalog/streams.h"

// The argument `create_table`.
namespace kafka_stream {

// Makes the stream's target unless it exists, and completes the stream's mapping and options for it.
void provide_table(catalog::Stream& stream, const std::string& name, bool may_connect);

// For or_replace, when the table stays: takes over what inference has added, so that no message is read.
void keep_inferred(const catalog::Stream& before, catalog::Stream& stream);

}  // namespace kafka_stream
