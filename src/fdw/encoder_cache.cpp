#include "fdw/encoder_cache.h"

#include <algorithm>
#include <list>

#include "pg/guard.h"

extern "C" {
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
}

namespace kafka_stream::fdw {
namespace {

struct Kept {
  uint64_t version;
  MemoryContext context;
  std::shared_ptr<RowEncoder> encoder;
};

// Any relation's change counts, since it may be the row type of a column.
uint64_t catalog_version = 0;

void watch_catalog() {
  static bool is_watching = false;
  if (is_watching) return;
  pg::call([] {
    CacheRegisterRelcacheCallback([](Datum, Oid) { ++catalog_version; }, 0);
    for (const auto cache : {FOREIGNTABLEREL, FOREIGNSERVEROID, TYPEOID, ENUMOID})
      CacheRegisterSyscacheCallback(
          cache, [](Datum, int, uint32) { ++catalog_version; }, 0);
  });
  is_watching = true;
}

void forget_unused(std::list<Kept>& kept) {
  constexpr size_t most_kept = 64;
  for (auto each = kept.begin(); each != kept.end();) {
    const bool is_wanted = each->version == catalog_version && kept.size() < most_kept;
    if (is_wanted || each->encoder.use_count() > 1) {
      ++each;
      continue;
    }
    MemoryContext context = each->context;
    each = kept.erase(each);
    pg::call([&] { MemoryContextDelete(context); });
  }
}

}  // namespace

std::shared_ptr<RowEncoder> encoder_for(Oid relation) {
  // The oldest comes first.
  static std::list<Kept> kept;
  watch_catalog();
  const auto found = std::find_if(kept.begin(), kept.end(), [&](const Kept& each) {
    return each.version == catalog_version && each.encoder->table().relation == relation;
  });
  if (found != kept.end()) return found->encoder;
  forget_unused(kept);

  const uint64_t version = catalog_version;
  MemoryContext caller_context = CurrentMemoryContext;
  // Until it has a new parent, an error frees it.
  MemoryContext context = pg::call(
      [&] { return AllocSetContextCreate(caller_context, "kafka_stream encoder", ALLOCSET_SMALL_SIZES); });
  MemoryContextSwitchTo(context);
  kept.push_back({version, context, std::make_shared<RowEncoder>(describe_table(relation))});
  MemoryContextSwitchTo(caller_context);
  MemoryContextSetParent(context, CacheMemoryContext);
  return kept.back().encoder;
}

}  // namespace kafka_stream::fdw
