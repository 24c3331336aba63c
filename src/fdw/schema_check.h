#pragma once

#include "catalog/profiles.h"

namespace kafka_stream::fdw {

// Registers an Avro schema, so that a refusal fails the INSERT and does not hold up the outbox. It waits only
// briefly: an outage is the publisher's to sit out. The process remembers what it has asked.
void check_schema(const catalog::Profile& profile, const std::string& subject, const std::string& schema);

}  // namespace kafka_stream::fdw
