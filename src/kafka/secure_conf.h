#pragma once

#include <optional>

#include "kafka/handles.h"
#include "kafka/memory_file.h"
#include "kafka/security.h"

namespace kafka_stream::kafka {

// Gives librdkafka its part of a profile's options. `chain` must last until the client has been made.
void configure_security(rd_kafka_conf_t* conf, const Security& security, std::optional<MemoryFile>& chain);

}  // namespace kafka_stream::kafka
