#include <gtest/gtest.h>

#include "../fuzz/target.h"

namespace kafka_stream::fuzz {
namespace {

// A seed that is refused leaves its fuzzer at the parser's door.
TEST(Fuzz, EverySeedIsAcceptedAndPassesItsChecks) {
  for (const Target& target : all_targets()) {
    for (size_t i = 0; i < target.seeds.size(); ++i) {
      const std::optional<Error> refusal = run(target, seed_bytes(target.seeds[i]));
      EXPECT_FALSE(refusal) << target.name << " seed " << i << ": " << refusal->describe();
    }
  }
}

}  // namespace
}  // namespace kafka_stream::fuzz
