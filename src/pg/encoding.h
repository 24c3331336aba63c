#pragma once

#include <string>
#include <string_view>

// Our own strings are UTF-8 whatever the database's encoding; these convert at the boundary.
namespace kafka_stream::pg {

// Call once in a transaction, before the rest: finding a conversion reads the system catalogs, and the lossy
// functions have to work where that is impossible. Until then they escape everything but ASCII.
void prepare_encoding();

bool server_is_utf8();

// These throw if the text is invalid, or cannot be represented.
std::string to_server(std::string_view utf8);
std::string from_server(std::string_view text);

// For errors and names that came from messages. Bytes that cannot be represented become \xNN.
std::string to_server_lossy(std::string_view utf8);
std::string from_server_lossy(std::string_view text);

}  // namespace kafka_stream::pg
