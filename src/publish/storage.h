#pragma once

#include "pg/server.h"

#include <functional>
#include <string>

#include "base/error.h"

extern "C" {
#include "access/xlogdefs.h"
}

// A publisher's use of its database.
namespace kafka_stream::publish {

// Thrown when the profile, or the extension, has been dropped.
struct ProfileGone : Error {
  ProfileGone() : Error(sqlstate::undefined_object, "the profile has been dropped") {}
};

// Runs `work` in a transaction during which the profile keeps the name that it is given. Its commit waits for
// no disk and no standby.
void transact(Oid profile, const std::function<void(const std::string&)>& work);

// Flushes this process's last commit, and so every commit that it has seen. Returns its place in the log.
XLogRecPtr flush_last_commit();
// Whether the synchronous standbys, if there are any, have the log up to there.
bool is_replicated(XLogRecPtr place);

// Autovacuum comes once a minute at best, by when a busy outbox has passed gigabytes.
// Returns the size of its indexes, which each vacuum reads whole.
size_t vacuum_outbox();

}  // namespace kafka_stream::publish
