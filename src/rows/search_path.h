#pragma once

#include "pg/server.h"

#include <functional>
#include <string>

namespace kafka_stream {

// Never empty, which in a spec means that there is none.
std::string current_search_path();

// Runs `work` under a search path, or under the current one if that is empty.
void with_search_path(const std::string& path, const std::function<void()>& work);

}  // namespace kafka_stream
