#include "catalog/lock.h"

#include "pg/guard.h"

extern "C" {
#include "common/hashfn.h"
#include "utils/inval.h"
}

namespace kafka_stream::catalog {
namespace {

// SQL's advisory lock functions use 1 and 2 in this field, so no user can take a stream's lock directly.
constexpr uint16 lock_space = 0x4B53;

bool acquire(std::string_view stream, LOCKMODE mode, bool only_if_free) {
  const LOCKTAG tag = stream_lock_tag(stream);
  return pg::call([&] {
    if (LockAcquire(&tag, mode, false, only_if_free) == LOCKACQUIRE_NOT_AVAIL) return false;
    AcceptInvalidationMessages();
    return true;
  });
}

}  // namespace

LOCKTAG stream_lock_tag(std::string_view stream) {
  const uint64 hash = hash_bytes_extended(reinterpret_cast<const unsigned char*>(stream.data()),
                                          static_cast<int>(stream.size()), 0);
  LOCKTAG tag;
  SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, static_cast<uint32>(hash >> 32), static_cast<uint32>(hash),
                       lock_space);
  return tag;
}

void lock_for_change(std::string_view stream) {
  acquire(stream, ExclusiveLock, false);
}

bool try_lock_for_change(std::string_view stream) {
  return acquire(stream, ExclusiveLock, true);
}

void lock_shared(std::string_view stream) {
  acquire(stream, ShareLock, false);
}

bool is_locked_for_change(std::string_view stream) {
  const LOCKTAG tag = stream_lock_tag(stream);
#if PG_VERSION_NUM >= 170000
  return LockHeldByMe(&tag, ExclusiveLock, false);
#else
  return LockHeldByMe(&tag, ExclusiveLock);
#endif
}

bool try_lock_for_batch(std::string_view stream) {
  return acquire(stream, ShareLock, true);
}

}  // namespace kafka_stream::catalog
