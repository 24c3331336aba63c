#include "format/debezium.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "value_helpers.h"
#include "worker/parent_wait.h"

namespace kafka_stream {
namespace {

using namespace std::chrono_literals;

class Connect : public testing::Test {
 protected:
  static std::string start_with(std::string_view type) {
    return concat(R"({"schema": {"type": "struct", "fields": [{"field": "v", )", type, R"(}]}, "payload": )");
  }

  // The second time, the schema is known.
  std::string typed(std::string_view type, std::string_view value) {
    const std::string message = concat(start_with(type), R"({"v": )", value, "}}");
    const std::string first = decoded(*decoder, message);
    EXPECT_EQ(decoded(*decoder, message), first);
    const std::string_view opening = R"([{"v":)";
    return first.substr(opening.size(), first.size() - opening.size() - 2);
  }

  std::string named(std::string_view base, std::string_view name, std::string_view value) {
    return typed(concat(R"("type": ")", base, R"(", "name": "io.debezium.)", name, '"'), value);
  }

  Options options;
  std::unique_ptr<Decoder> decoder = make_decoder(Format::Json, options);
};

TEST_F(Connect, UnwrapsOnlyItsOwnWrapper) {
  EXPECT_EQ(decoded(*decoder, R"({"payload": {"a": 1}, "schema": null})"), R"([{"a":1}])");
  EXPECT_EQ(decoded(*decoder, R"({"schema": null, "payload": [{"a": 1}, {"a": 2}]})"),
            R"([{"a":1},{"a":2}])");
  EXPECT_EQ(decoded(*decoder, R"({"schema": null, "payload": null})"), "[null]");
  EXPECT_EQ(decoded(*decoder, R"({"schema": null, "payload": null} {"a": 1})"), R"([{"a":1}])");
  for (const std::string_view other :
       {R"({"schema":"public","payload":{"a":1}})", R"({"schema":{"type":"object"},"payload":{"a":1}})",
        R"({"schema":null,"payload":{"a":1},"id":2})", R"({"payload":1,"payload":2})"}) {
    EXPECT_EQ(decoded(*decoder, other), concat('[', other, ']'));
  }
  EXPECT_FAILS_WITH(decoded(*decoder, R"({"schema": {"type": "string"}, "payload": "a"})"), R"("unwrap")");
  options.unwrap = false;
  EXPECT_EQ(decoded(*make_decoder(Format::Json, options), R"({"schema":null,"payload":1})"),
            R"([{"schema":null,"payload":1}])");
}

TEST_F(Connect, AKnownSchemaChangesNoResultAndNoError) {
  const std::string start = start_with(R"("type": "bytes", "name": "io.debezium.data.Bits")");
  const auto outcome = [](Decoder& used, const std::string& message) {
    std::string records;
    const std::string failure = failure_of([&] { records = decoded(used, message); });
    return records + failure;
  };
  for (const std::string_view rest : {R"({"v": "BQ=="}})", R"({"v": "BQ=="} } )", R"({"v": "BQ=="})",
                                      R"({"v": "BQ=="}}})", R"({}, "x": {}})", R"({} {}})", R"({"v": tru}})",
                                      R"({"v": "!"}})", R"({}} {"a": {}})", "null}", "[{}]}", "}", ""}) {
    decoded(*decoder, start + "{}}");
    const std::string message = concat(start, rest);
    EXPECT_EQ(outcome(*decoder, message), outcome(*make_decoder(Format::Json, options), message)) << rest;
  }
}

TEST_F(Connect, ReadsDecimals) {
  constexpr std::string_view decimal =
      R"("type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"})";
  EXPECT_EQ(typed(decimal, R"("ELM=")"), "42.75");
  EXPECT_EQ(typed(decimal, R"("+w==")"), "-0.05");
  EXPECT_EQ(typed(decimal, "42.75"), "42.75");
  EXPECT_EQ(typed(decimal, "null"), "null");
  for (const std::string_view bad : {R"("ELM")", R"("E=LM")", R"("E===")", R"("EL M")", R"(" ELM=")"}) {
    EXPECT_FAILS_WITH(typed(decimal, bad), "is not base64");
  }
  EXPECT_FAILS_WITH(named("struct", "data.VariableScaleDecimal", R"({"scale": 1})"), "VariableScaleDecimal");
}

TEST_F(Connect, ReadsInfinitiesAndJavasYears) {
  EXPECT_EQ(named("int64", "time.MicroTimestamp", "9223372036825200000"), R"("infinity")");
  EXPECT_EQ(named("int64", "time.Timestamp", "-9223372036832400"), R"("-infinity")");
  EXPECT_EQ(named("int64", "time.MicroTimestamp", "9223372036825200"), R"("2262-04-11T23:47:16.8252")");
  EXPECT_EQ(named("int32", "time.Date", "-2147472692"), R"("infinity")");
  EXPECT_EQ(named("string", "time.IsoDate", R"("-5877611-06-22Z")"), R"("-infinity")");
  EXPECT_EQ(named("string", "time.IsoTime", R"("04:05:11.789Z")"), R"("04:05:11.789")");
  EXPECT_EQ(named("string", "time.ZonedTimestamp", R"("-infinity")"), R"("-infinity")");
  EXPECT_EQ(named("string", "time.ZonedTimestamp", R"("-0043-03-15T12:00:00Z")"),
            R"("0044-03-15T12:00:00Z BC")");
}

TEST_F(Connect, ReadsMapsAndSparseVectors) {
  constexpr std::string_view by_number =
      R"("type": "map", "keys": {"type": "int16"}, "values": {"type": "double"})";
  EXPECT_EQ(typed(by_number, "[[1, 0.5], [3, 2]]"), R"({"1":0.5,"3":2})");
  EXPECT_EQ(typed(by_number, "[]"), "{}");
  EXPECT_EQ(typed(by_number, "[[null, 1]]"), "[[null,1]]");
  EXPECT_EQ(typed(concat(R"("type": "struct", "name": "io.debezium.data.SparseDoubleVector", "fields": [)",
                         R"({"field": "vector", )", by_number, "}]"),
                  R"({"dimensions": 5, "vector": [[1, 0.5], [3, 2]]})"),
            R"("{1:0.5,3:2}/5")");
}

TEST(ToastPlaceholder, MatchesEachOfItsForms) {
  Arena arena;
  const ToastPlaceholder usual(Options().toast_placeholder);
  EXPECT_TRUE(usual.matches(parse_json(R"(["b68a35a7-17ad-35b3-af2a-ae46edb4545a"])", arena)));
  const ToastPlaceholder placeholder("gone");
  EXPECT_TRUE(placeholder.matches(Value::bytes("gone")));
  for (const std::string_view form :
       {R"("gone")", R"("Z29uZQ==")", R"("676f6e65")", R"(["gone"])", R"({"gone": "gone"})",
        "[103, 111, 110, 101]", R"("{\"gone\":\"gone\"}")"}) {
    EXPECT_TRUE(placeholder.matches(parse_json(form, arena))) << form;
  }
  for (const std::string_view other :
       {R"("gone.")", R"(["gone", "gone"])", R"({"gone": 1})", "[103, 111, 110]", "[]", "null", R"("")"}) {
    EXPECT_FALSE(placeholder.matches(parse_json(other, arena))) << other;
  }
}

TEST(DebeziumEnvelope, TellsEventsFromOtherRecords) {
  Arena arena;
  const DebeziumEnvelope envelope{Options()};
  const auto open = [&](std::string_view json) { return envelope.open(parse_json(json, arena), arena); };
  EXPECT_EQ(open(R"({"op": "m", "source": {}, "message": {}})").action, Change::Action::Nothing);
  const Change flat = open(R"({"op": "d", "source": "web", "__deleted": "false", "__source_lsn": 7})");
  EXPECT_EQ(flat.action, Change::Action::Write);
  EXPECT_EQ(as_json(flat.after), R"({"op":"d","source":"web","__source_lsn":7})");
  EXPECT_EQ(as_json(flat.source), R"({"lsn":7})");
  EXPECT_FAILS_WITH(open(R"({"op": "c", "id": 1})"), "not a Debezium change event");
  EXPECT_FAILS_WITH(open(R"({"op": "x", "after": {}})"), R"(unknown "op" "x")");
  EXPECT_FAILS_WITH(open(R"({"op": "u", "after": null})"), R"(no row in "after")");
  EXPECT_FAILS_WITH(open(R"({"id": 1, "__deleted": "maybe"})"), "neither true nor false");
}

TEST(ParentWait, GivesEachMessageAMinuteFromWhenItWasFirstHeldUp) {
  std::vector<Message> messages(4);
  for (size_t i = 0; i < messages.size(); ++i) messages[i].offset = static_cast<int64_t>(i);
  const std::span<const Message> all(messages);
  const auto start = std::chrono::steady_clock::now();
  worker::ParentWait wait;
  EXPECT_EQ(wait.overdue(all, start), 0U);
  wait.note_violation(all.first(3), start);
  wait.note_violation(all.subspan(1), start + 30s);
  EXPECT_EQ(wait.overdue(all.subspan(1), start + 59s), 0U);
  EXPECT_EQ(wait.overdue(all.subspan(1), start + 60s), 2U);
  wait.note_violation(all.subspan(3), start + 61s);
  EXPECT_EQ(wait.overdue(all.subspan(3), start + 120s), 0U);
  EXPECT_EQ(wait.overdue(all.subspan(3), start + 121s), 1U);
}

}  // namespace
}  // namespace kafka_stream
