#pragma once

#include <string_view>
#include <vector>

namespace kafka_stream {

// Options that say how messages are written apply to foreign tables too. The rest are about loading.
enum class OptionScope { Messages, Streams };

std::vector<std::string_view> option_names(OptionScope scope);

}  // namespace kafka_stream
