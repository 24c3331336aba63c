#pragma once

#include <memory>

#include "format/schema_source.h"
#include "registry/settings.h"

namespace kafka_stream::registry {

// A stream keeps asking until it has an answer. A user's call ends at the first failure, and has no use for
// waiting until a message is old.
enum class Asker { Stream, Call };

// A registry's schemas, fetched and compiled in the background when they are first asked for.
std::shared_ptr<SchemaSource> open_cache(Settings settings, Asker asker);

}  // namespace kafka_stream::registry
