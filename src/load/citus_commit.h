#pragma once

#include "pg/server.h"

#include <functional>
#include <optional>
#include <string>

#include "base/error.h"

// What keeps rows on Citus's nodes together with the offsets on its coordinator. Without Citus, these do
// nothing.
namespace kafka_stream::citus {

// A table on other nodes that this transaction has locked for writing, by whatever statement or trigger.
std::optional<Oid> written_table();

// After a write to just one shard, Citus would commit there first and here second, and a crash in between
// would repeat the batch. `table` is the written_table().
void commit_in_two_phases(Oid table);

// A node that missed a commit goes on hiding its rows, so a delete would miss them. This finishes such
// commits, or throws. It needs a transaction of its own.
void finish_commits();

// Runs `work` with this session's lock_timeout on the nodes too. A commit that a crash left unfinished keeps
// its locks there, and would hold the worker for ever. SPI must be connected.
void with_lock_timeout(const std::function<void()>& work);

bool is_from_node(const Error& error);

// Whether one of the stream's batches has committed here, and is still telling the nodes.
bool is_committing(const std::string& stream);

}  // namespace kafka_stream::citus
