#pragma once

#include "pg/server.h"

#include <string_view>

extern "C" {
#include "storage/lock.h"
}

// A stream's lock keeps its batches and its administration apart. It is held until the transaction ends.
namespace kafka_stream::catalog {

void lock_for_change(std::string_view stream);
bool try_lock_for_change(std::string_view stream);
void lock_shared(std::string_view stream);
bool is_locked_for_change(std::string_view stream);

// Never waits, so that the worker can get on with its other streams.
bool try_lock_for_batch(std::string_view stream);

LOCKTAG stream_lock_tag(std::string_view stream);

}  // namespace kafka_stream::catalog
