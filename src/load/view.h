#pragma once

#include "pg/spi.h"

extern "C" {
#include "utils/relcache.h"
}

namespace kafka_stream {

// The relation that an automatically updatable view writes to, else InvalidOid. Call it through pg::call.
Oid base_of_view(Relation view);

}  // namespace kafka_stream
