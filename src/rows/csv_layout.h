#pragma once

#include "pg/server.h"

#include <string>
#include <vector>

#include "format/decoder.h"
#include "rows/target.h"

namespace kafka_stream {

std::vector<std::string> positions_of(const Targets& targets);

// What these columns expect of CSV lines. Throws if the mapping wants a field that no line can have.
CsvLayout csv_layout(const StreamSpec& spec, const Targets& targets);

}  // namespace kafka_stream
