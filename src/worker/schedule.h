#pragma once

#include <functional>

#include "worker/shared.h"

namespace kafka_stream::worker {

// Shares out at most `capacity` workers, and gives each task that can run to one of them.
//
// Every identity gets one worker before any gets a second, and none gets more than it has tasks. So a task
// has a worker to itself while there are enough, and shares one when they are short. A worker that is no
// longer due retires, and its slot is used again once it has exited.
//
// `start` is given each slot that is newly taken, and returns whether it could start its process.
void schedule(Shared& shared, int capacity, TimestampTz now, const std::function<bool(int)>& start);

// Frees a worker's slot and its tasks.
void release_worker(Shared& shared, int worker);

}  // namespace kafka_stream::worker
