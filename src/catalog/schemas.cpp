#include "catalog/schemas.h"

#include <algorithm>
#include <list>

#include "pg/broker_wait.h"
#include "registry/cache.h"

extern "C" {
#include "postmaster/bgworker.h"
}

namespace kafka_stream::catalog {

std::shared_ptr<SchemaSource> schemas_of(const Profile& profile) {
  using Clock = std::chrono::steady_clock;
  // A worker's streams take turns, and each must find the answer to its last request. So that worker may keep
  // more, for as long as they are in use.
  constexpr size_t usually_kept = 4;
  constexpr std::chrono::minutes in_use_for{1};
  const size_t most_kept = MyBgworkerEntry != nullptr ? 1024 : usually_kept;
  struct Kept {
    registry::Settings settings;
    std::shared_ptr<SchemaSource> schemas;
    Clock::time_point used_at;
  };
  // The last used comes first.
  static std::list<Kept> kept;

  const std::optional<registry::Settings> settings = registry::read_settings(profile.options);
  if (!settings) return nullptr;
  const auto found =
      std::find_if(kept.begin(), kept.end(), [&](const Kept& each) { return each.settings == *settings; });
  if (found != kept.end()) {
    kept.splice(kept.begin(), kept, found);
    found->used_at = Clock::now();
    return found->schemas;
  }
  while (kept.size() >= most_kept ||
         (kept.size() >= usually_kept && Clock::now() - kept.back().used_at > in_use_for))
    kept.pop_back();
  pg::prepare_for_threads();
  const auto asker = MyBgworkerEntry != nullptr ? registry::Asker::Stream : registry::Asker::Call;
  kept.push_front({*settings, registry::open_cache(*settings, asker), Clock::now()});
  return kept.front().schemas;
}

std::shared_ptr<SchemaSource> schemas_of(const Stream& stream) {
  return stream.profile ? schemas_of(read_profile(*stream.profile, stream.owner)) : nullptr;
}

}  // namespace kafka_stream::catalog
