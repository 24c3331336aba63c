#pragma once

#include "pg/server.h"

#include <functional>
#include <string>

#include "catalog/streams.h"
#include "worker/shared.h"

// Keeping shared memory in step with the catalog.
namespace kafka_stream::worker {

Identity identity_of(const catalog::Stream& stream);

// Once the transaction commits, gives the stream the tasks that the catalog now calls for. The stream must be
// locked: announcements are made before locks are released, and so in the order of their commits.
void announce_at_commit(const std::string& stream);

// Gives tasks to a stream that has none. It needs no lock, as a worker corrects what is stale.
void announce_if_unknown(const std::string& stream);

// Runs `action`, which must not throw or raise, if the transaction and the current subtransaction commit.
void at_commit(std::function<void()> action);

// Runs `action` when the transaction ends, in whichever way.
void at_transaction_end(std::function<void()> action);

}  // namespace kafka_stream::worker
