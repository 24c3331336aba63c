#pragma once

#include <string>

namespace kafka_stream {

// An `expr` or a `filter` with its references to one column renamed, and the rest of its text as it was.
std::string with_column_renamed(const std::string& sql, const std::string& old_name,
                                const std::string& new_name);

}  // namespace kafka_stream
