#include <gtest/gtest.h>

#include <string>

#include "kafka/client.h"
#include "kafka/data_loss.h"
#include "kafka/fetch_tally.h"
#include "kafka/memory_file.h"
#include "kafka/position.h"
#include "kafka/prefetch.h"
#include "kafka/settings.h"
#include "kafka/survey.h"
#include "value_helpers.h"

namespace kafka_stream::kafka {
namespace {

Position parse(std::string_view text) {
  return parse_position(text, [](std::string_view /*time*/) { return 42; });
}

Survey two_partitions() {
  return {{{"t", 0}, Bounds{10, 20}}, {{"t", 1}, Bounds{0, 5}}};
}

TEST(Client, OneThatCannotBeMadeDamagesNothing) {
  const MemoryFile junk("no certificate");
  const Properties plain{{"bootstrap.servers", ""}};
  const Properties tls = overlay(plain, {{"security.protocol", "ssl"}, {"ssl.ca.location", junk.path()}});
  for (int i = 0; i < 20; ++i) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "could not create", failure_of([&] { Client::open(tls); }));
    EXPECT_NE(Client::open(plain), nullptr);
  }
}

TEST(Client, TakesTheLargestFetchThatLibrdkafkaDoes) {
  EXPECT_NE(Client::open({{"bootstrap.servers", ""}, {"fetch.max.bytes", "2147483135"}}), nullptr);
}

TEST(Position, ReadsEachKind) {
  EXPECT_EQ(parse(" Earliest ").kind, Position::Kind::Earliest);
  EXPECT_EQ(parse("latest").kind, Position::Kind::Latest);
  EXPECT_EQ(parse("2026-08-28T10:00:00+08:00").time_ms, 42);
  EXPECT_EQ(parse("0:100, t:1:200").offsets, (Offsets{{{"", 0}, 100}, {{"t", 1}, 200}}));
  EXPECT_EQ(parse("2026-08-28.log:0:7").offsets, (Offsets{{{"2026-08-28.log", 0}, 7}}));
}

TEST(Position, RefusesOtherText) {
  for (const char* text :
       {"", "beginning", "100", "0:", "0:-1", "0:1,", "a:b:0:1", "0:99999999999999999999"}) {
    EXPECT_FAILS_WITH(parse(text), "invalid position") << text;
  }
  EXPECT_FAILS_WITH(parse("0:1,0:2"), "twice");
}

TEST(Position, OffsetsMustBeRetained) {
  const Survey survey = two_partitions();
  EXPECT_EQ(check_offsets(parse("0:10,1:5").offsets, survey), (Offsets{{{"t", 0}, 10}, {{"t", 1}, 5}}));
  EXPECT_FAILS_WITH(check_offsets(parse("0:9").offsets, survey), "from 10 to 20");
  EXPECT_FAILS_WITH(check_offsets(parse("0:21").offsets, survey), "outside the retained range");
  EXPECT_FAILS_WITH(check_offsets(parse("2:0").offsets, survey), "does not exist");
}

TEST(Position, SeveralTopicsNeedNames) {
  Survey survey = two_partitions();
  survey[{"u", 0}] = Bounds{};
  EXPECT_FAILS_WITH(check_offsets(parse("0:10").offsets, survey), "must name a topic");
}

TEST(DataLoss, IsFoundFromBounds) {
  const auto kinds = [](const Partition& partition, int64_t next_offset) {
    std::vector<DataLoss::Kind> found;
    for (const DataLoss& loss : find_losses({{partition, {next_offset, std::nullopt}}}, two_partitions())) {
      found.push_back(loss.kind);
    }
    return found;
  };
  EXPECT_TRUE(kinds({"t", 0}, 10).empty());
  EXPECT_TRUE(kinds({"t", 0}, 20).empty());
  EXPECT_EQ(kinds({"t", 0}, 9), std::vector{DataLoss::Kind::Expired});
  EXPECT_EQ(kinds({"t", 0}, 21), std::vector{DataLoss::Kind::Shortened});
  EXPECT_EQ(kinds({"t", 2}, 0), std::vector{DataLoss::Kind::Removed});
}

// Stored hashes must be recognised by every later release.
TEST(Fingerprint, NeverChanges) {
  Message message;
  message.timestamp_ms = 1651043583123;
  message.key = "k";
  message.value = "value";
  EXPECT_EQ(fingerprint_of(message).hash, 5048779219483647098);
}

TEST(Fingerprint, TellsNullFromEmpty) {
  Message empty;
  empty.value = "";
  EXPECT_NE(fingerprint_of(empty).hash, fingerprint_of(Message{}).hash);
}

TEST(Settings, BrokersAreHostsAndPorts) {
  for (const char* brokers : {"localhost", "a.example:9092, b_2:1", "[::1]:9092", "PLAINTEXT://k:9092"}) {
    EXPECT_NO_THROW(check_brokers(brokers)) << brokers;
  }
  for (const char* brokers : {"", "a:0", "a:65536", "a,", "a b", "user:secret@a:9092", "ssl://a:9093"}) {
    EXPECT_FAILS_WITH(check_brokers(brokers), "invalid list of brokers") << brokers;
  }
}

TEST(Settings, TuningIsAllowListed) {
  EXPECT_NO_THROW(check_tuning({{"fetch.wait.max.ms", "100"}, {"debug", "broker,fetch"}}));
  for (const char* name : {"plugin.library.paths", "bootstrap.servers", "sasl.kerberos.kinit.cmd",
                           "topic.auto.offset.reset", "isolation.level"}) {
    EXPECT_FAILS_WITH(check_tuning({{name, "x"}}), "is not allowed") << name;
  }
  EXPECT_FAILS_WITH(check_tuning({{"check.crcs", "maybe"}}), "refuses property");
  EXPECT_FAILS_WITH(check_tuning({{"fetch.wait.max.ms", "0"}}), "from 5");
  EXPECT_FAILS_WITH(check_tuning({{"client.id", "CORP\\sales"}}), "backslashes");
  EXPECT_FAILS_WITH(check_tuning({{"client.id", std::string(270, 'c')}}), "at most 200 bytes");
  EXPECT_FAILS_WITH(check_tuning({{"debug", "broker,security"}}), "invalid value");
}

// How many new clients a hundred batches like this one call for.
int changes_after(Prefetch& prefetch, const Prefetch::Observation& seen) {
  prefetch.set_budget(size_t{96} << 20);
  int changes = 0;
  for (int batch = 0; batch < 100; ++batch) changes += prefetch.observe(seen) ? 1 : 0;
  return changes;
}

TEST(FetchTally, SmallAnswersDoNotDiluteAnotherBrokersLargeOnes) {
  FetchTally tally;
  for (int i = 0; i < 40; ++i) tally.note(1, 2000);
  EXPECT_EQ(tally.take_rounds(), 40U);
  EXPECT_EQ(tally.take_rounds(), 0U);
  for (int i = 0; i < 200; ++i) tally.note(1, 70);
  tally.note(2, 500'000);
  EXPECT_EQ(tally.take_rounds(), 1U);
}

TEST(FetchTally, OneBrokersAnswersDoNotHideAnothersPause) {
  using std::chrono::seconds;
  const auto start = FetchTally::Clock::now();
  FetchTally tally;
  tally.note(1, 70, start);
  for (int i = 0; i < 5; ++i) tally.note(2, 70, start + seconds(i));
  tally.note(1, 70, start + seconds(5));
  tally.note(2, 70, start + seconds(5));
  EXPECT_EQ(tally.take_longest_pause(), seconds(5));
  EXPECT_EQ(tally.take_longest_pause(), seconds(0));
}

TEST(Prefetch, FetchesGrowOnlyWhileTheyHoldTheStreamBackAndHaveRoom) {
  Prefetch prefetch;
  EXPECT_EQ(changes_after(prefetch, {100, 100, 100, false}), 0);
  EXPECT_EQ(changes_after(prefetch, {0, 2000, 10'000, true}), 0);
  EXPECT_EQ(changes_after(prefetch, {100, 100, 100, true}), 1);
  EXPECT_EQ(prefetch.properties().at("fetch.max.bytes"), "1048576");
}

TEST(Prefetch, ManySmallFetchesGrowInOneStep) {
  Prefetch prefetch;
  EXPECT_EQ(changes_after(prefetch, {0, 20'000, 100, true, 2000}), 1);
  EXPECT_EQ(prefetch.properties().at("fetch.max.bytes"), "1048576");
}

TEST(Prefetch, ShrinksWhenTheQueueOvershootsAndThenSettles) {
  Prefetch prefetch;
  changes_after(prefetch, {100, 100, 100, true});
  EXPECT_EQ(changes_after(prefetch, {20'000, 100, 10'000, false}), 5);
  EXPECT_EQ(prefetch.properties().at("fetch.max.bytes"), "2048");
  EXPECT_LT(std::stoi(prefetch.properties().at("queued.min.messages")), 5000);
}

}  // namespace
}  // namespace kafka_stream::kafka
