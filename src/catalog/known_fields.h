#pragma once

#include <optional>
#include <string>

#include "catalog/streams.h"

// What a stream remembers of its fields beyond the present mapping, for the option `on_new_field`.
namespace kafka_stream::catalog {

// Completes a spec whose options need this. The target must be locked: other workers add columns without
// locking the stream, so the mapping is read again too.
void read_known_fields(const std::string& stream, StreamSpec& spec);

// The field that this entry takes is no longer wanted, and must not count as new.
void retire_field(const std::string& stream, const MappingEntry& entry);

// Stores the mapping of a column that the stream adds, and counts it.
void save_added_column(const std::string& stream, const MappingEntry& entry);

// The column that inference made for this source in another stream into the same table, if this stream's
// mapping has no other use for it.
std::optional<std::string> column_of_other_stream(const Stream& stream, const std::string& source);

}  // namespace kafka_stream::catalog
