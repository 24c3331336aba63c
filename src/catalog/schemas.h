#pragma once

#include <memory>

#include "catalog/profiles.h"
#include "catalog/streams.h"
#include "format/schema_source.h"

namespace kafka_stream::catalog {

// Null if it has no registry. The process keeps it, so that its cache outlives batches and calls.
std::shared_ptr<SchemaSource> schemas_of(const Profile& profile);

// Refuses a stream whose owner may not use its profile.
std::shared_ptr<SchemaSource> schemas_of(const Stream& stream);

}  // namespace kafka_stream::catalog
