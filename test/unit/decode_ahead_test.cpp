#include "format/decode_ahead.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

namespace kafka_stream {
namespace {

constexpr size_t expanded_bytes = size_t{16} << 20;

// Notes the most messages whose values were in memory at once.
class Expanding final : public Decoder {
 public:
  using Decoder::Decoder;

  size_t most_held = 0;

 private:
  std::span<const Value> read_records(const Message& /*message*/, std::string_view bytes,
                                      Arena& arena) override {
    arena.allocate(expanded_bytes);
    arenas_.insert(&arena);
    size_t held = 0;
    for (const Arena* used : arenas_) held += used->reserved_bytes() / expanded_bytes;
    most_held = std::max(most_held, held);
    const Value record = Value::string(bytes);
    return arena.copy(std::span(&record, 1));
  }

  std::set<const Arena*> arenas_;
};

TEST(DecodeAhead, HoldsOnlyTheNextOfMessagesThatExpandFar) {
  Arena arena;
  std::vector<Message> messages(20);
  for (size_t i = 0; i < messages.size(); ++i)
    messages[i].value = arena.copy(std::string(100'000, static_cast<char>('a' + i)));
  Expanding decoder{Options()};
  {
    DecodeAhead ahead(decoder, messages);
    for (size_t i = 0; i < messages.size(); ++i)
      ASSERT_TRUE(ahead.records_of(i).front().text() == messages[i].value) << i;
  }
  EXPECT_LE(decoder.most_held, 2U);
}

}  // namespace
}  // namespace kafka_stream
