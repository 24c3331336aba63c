#include <gtest/gtest.h>

#include "base/fault.h"
#include "base/sanitizer.h"
#include "base/stream_spec.h"
#include "base/text.h"
#include "value_helpers.h"

namespace kafka_stream {
namespace {

using namespace std::chrono_literals;

Options options_of(std::string_view json) {
  Arena arena;
  return parse_options(parse_json(json, arena));
}

std::vector<MappingEntry> mapping_of(std::string_view json) {
  Arena arena;
  return parse_mapping(parse_json(json, arena));
}

Error raised(std::string_view code, std::string function = "somewhere") {
  Error error(code, "failed");
  error.raised_in = std::move(function);
  return error;
}

TEST(Arena, KeepsEarlierAllocationsWhileItGrows) {
  Arena arena;
  std::vector<std::string_view> copies;
  const auto text_of = [](size_t i) { return std::string(i * 97, static_cast<char>('a' + i % 26)); };
  copies.reserve(200);
  for (size_t i = 0; i < 200; ++i) copies.push_back(arena.copy(text_of(i)));
  for (size_t i = 0; i < copies.size(); ++i) {
    EXPECT_EQ(copies[i], text_of(i));
    EXPECT_EQ(reinterpret_cast<uintptr_t>(copies[i].data()) % 8, 0);
  }
}

TEST(Arena, ResetKeepsOneBlock) {
  if (has_address_sanitizer) GTEST_SKIP() << "no block is shared under AddressSanitizer";
  Arena arena;
  const char* first = arena.allocate(1);
  const size_t one_block = arena.reserved_bytes();
  arena.allocate(1 << 20);
  EXPECT_GT(arena.reserved_bytes(), 1 << 20);
  arena.reset();
  EXPECT_EQ(arena.reserved_bytes(), one_block);
  EXPECT_EQ(arena.allocate(1), first);
}

TEST(Text, ClipsBetweenCharacters) {
  EXPECT_EQ(clip("a€b", 3), "a");
  EXPECT_EQ(clip("a€b", 4), "a€");
  EXPECT_TRUE(in_quotes(std::string(500, 'x')).ends_with("x...\""));
}

TEST(Error, NamesItsColumnOnce) {
  Error error = Error(sqlstate::data_exception, "too big").with_detail("It is 7.").with_hint("Shrink it.");
  error.column = "n";
  EXPECT_EQ(error.describe(), "column \"n\": too big. It is 7. Shrink it.");
  error.message = "null in column \"n\"";
  EXPECT_EQ(error.headline(), error.message);
}

TEST(Options, TakeUnitsAndQuotedValues) {
  const Options options = options_of(R"({"batch_bytes": "8MB", "batch_timeout": "1.5 seconds", "workers": "3",
      "header": "on", "delimiter": "\\t", "date_order": "DMY", "partitions": "0-3, 8", "quote": null})");
  EXPECT_EQ(options.batch_bytes, 8 << 20);
  EXPECT_EQ(options.batch_timeout, 1500ms);
  EXPECT_EQ(options.workers, 3);
  EXPECT_TRUE(options.header);
  EXPECT_EQ(options.delimiter, '\t');
  EXPECT_EQ(options.quote, '"');
  EXPECT_EQ(options.date_order, DateOrder::Dmy);
  EXPECT_TRUE(options.reads_partition(3) && options.reads_partition(8));
  EXPECT_FALSE(options.reads_partition(4));
}

TEST(Options, SayWhatIsExpected) {
  EXPECT_FAILS_WITH(options_of(R"({"delimeter": ";"})"), "Did you mean \"delimiter\"?");
  EXPECT_FAILS_WITH(options_of(R"({"workers": 0})"), "from 1 to 64");
  EXPECT_FAILS_WITH(options_of(R"({"batch_timeout": "nan"})"), "a time such as");
  EXPECT_FAILS_WITH(options_of(R"({"partitions": "3-1"})"), "ranges");
  EXPECT_FAILS_WITH(options_of(R"({"delimiter": "\""})"), "must differ");
  EXPECT_FAILS_WITH(options_of("[]"), "a JSON object");
}

TEST(Mapping, HasThreeFormsOfEntry) {
  const auto entries =
      mapping_of(R"({"a": "$.x", "b": null, "c": {"source": "$.y", "unit": "ms", "scale": 2}})");
  ASSERT_EQ(entries.size(), 3);
  EXPECT_EQ(entries[0].source, "$.x");
  EXPECT_TRUE(entries[1].unmapped);
  EXPECT_EQ(entries[2].unit, TimeUnit::Millis);
  EXPECT_EQ(entries[2].scale, 2);
  EXPECT_FAILS_WITH(mapping_of(R"({"a": {"sorce": "$"}})"), "Did you mean \"source\"?");
  EXPECT_FAILS_WITH(mapping_of(R"({"a": {"source": "$", "expr": "1"}})"), "not both");
}

TEST(Fault, SeparatesTheMessageFromItsEnvironment) {
  EXPECT_EQ(fault_in_conversion(raised("22P02")), Fault::Message);
  EXPECT_EQ(fault_in_conversion(raised("53200")), Fault::Environment);
  EXPECT_EQ(fault_in_conversion(raised("42883")), Fault::Unknown);
  EXPECT_EQ(fault_in_write(raised("23505")), Fault::Message);
  EXPECT_EQ(fault_in_write(raised("23514", "ExecFindPartition")), Fault::Environment);
  EXPECT_EQ(fault_in_write(raised("42501", "ExecWithCheckOptions")), Fault::Message);
  EXPECT_EQ(fault_in_write(raised("42501")), Fault::Environment);
  EXPECT_EQ(fault_in_write(raised("54000", "RelationGetBufferForTuple")), Fault::Message);
  for (const char* function : {"mdextend", "ExtendBufferedRelShared", "PreCommit_Notify"})
    EXPECT_EQ(fault_in_write(raised("54000", function)), Fault::Environment);
  Error relayed = raised("54000", "pgfdw_report_error");
  EXPECT_EQ(fault_in_write(relayed), Fault::Message);
  relayed.message = "database is not accepting commands to avoid wraparound data loss";
  EXPECT_EQ(fault_in_write(relayed), Fault::Environment);
  EXPECT_EQ(fault_in_conversion(raised("XX001")), Fault::Unknown);
  EXPECT_EQ(fault_in_write(raised("XX000")), Fault::Unknown);
}

}  // namespace
}  // namespace kafka_stream
