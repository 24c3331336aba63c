#pragma once

#include <memory>

#include "kafka/login.h"

namespace kafka_stream::kafka {

// Gets tickets with a keytab, into a cache in memory that is this issuer's alone.
std::unique_ptr<Issuer> kerberos_issuer(const Security& security);

}  // namespace kafka_stream::kafka
