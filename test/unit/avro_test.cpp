#include <gtest/gtest.h>

#include <array>

#include "base/text.h"
#include "format/avro_schema.h"
#include "value_helpers.h"

namespace kafka_stream {
namespace {

using namespace std::string_view_literals;

std::string read_with(const SchemaText& text, std::string_view datum, bool is_framed = false) {
  Arena arena;
  const std::array<int32_t, 1> first{0};
  return as_json(compile_avro(text)->read(datum, std::span(first).first(is_framed ? 1 : 0), arena));
}

std::string read(const std::string& schema, std::string_view datum, bool is_framed = false) {
  return read_with({SchemaType::Avro, schema, {}}, datum, is_framed);
}

std::string record(std::string_view name, std::string_view fields) {
  return concat(R"({"type":"record","name":")", name, R"(","fields":[)", fields, "]}");
}

std::string field(std::string_view name, std::string_view type) {
  return concat(R"({"name":")", name, R"(","type":)", type, "}");
}

std::string array_of(std::string_view type) {
  return concat(R"({"type":"array","items":)", type, "}");
}

std::string logical(std::string_view base, std::string_view name, std::string_view more = "") {
  return concat(R"({"name":"n","type":")", base, R"(","logicalType":")", name, '"', more, "}");
}

std::string repeated(std::string_view part, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text += part;
  return text;
}

constexpr std::string_view largest_long = "\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01";
constexpr std::string_view smallest_long = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01";

TEST(Avro, ReadsNumbersToTheirLimits) {
  EXPECT_EQ(read(R"("long")", largest_long), "9223372036854775807");
  EXPECT_EQ(read(R"("long")", smallest_long), "-9223372036854775808");
  EXPECT_EQ(read(R"("int")", "\xff\xff\xff\xff\x0f"), "-2147483648");
  EXPECT_EQ(read(R"("float")", "\xcd\xcc\xcc\x3d"), "0.1");
  EXPECT_EQ(read(R"("float")", "\0\0\x80\x53"sv), "1099511627776");
  EXPECT_EQ(read(R"("float")", "\0\0\x80\xff"sv), R"("-Infinity")");
  EXPECT_EQ(read(R"("double")", "\0\0\0\0\0\0\x10\x80"sv), "-2.2250738585072014e-308");
}

TEST(Avro, JoinsBlocksWithAndWithoutTheirSize) {
  EXPECT_EQ(read(array_of(R"("int")"), "\x02\x02\x03\x04\x04\x06\x02\x08\0"sv), "[1,2,3,4]");
  EXPECT_EQ(read(R"({"type":"map","values":"null"})", "\x01\x04\x02x\x02\x02y\0"sv),
            R"({"x":null,"y":null})");
}

TEST(Avro, SpellsTimes) {
  EXPECT_EQ(read(logical("int", "date"), "\x01"), R"("1969-12-31")");
  EXPECT_EQ(read(logical("long", "timestamp-nanos"), "\x01"), R"("1969-12-31T23:59:59.999999999Z")");
  EXPECT_EQ(read(logical("long", "timestamp-millis"), largest_long), R"("292278994-08-17T07:12:55.807Z")");
  EXPECT_EQ(read(logical("long", "local-timestamp-millis"), smallest_long),
            R"("292275056-05-16T16:47:04.192 BC")");
  EXPECT_EQ(read(logical("int", "time-millis"), "\x02"), R"("00:00:00.001")");
  EXPECT_EQ(read(logical("int", "time-millis"), "\x01"), "-1");
}

TEST(Avro, ReadsTheBaseOfAnInvalidLogicalType) {
  EXPECT_EQ(read(logical("bytes", "decimal", R"(,"precision":2,"scale":1)"), "\x02\xff"), "-0.1");
  for (const char* parameters : {"", R"(,"precision":0)", R"(,"precision":2,"scale":3)",
                                 R"(,"precision":"2")", R"(,"precision":2,"scale":-1)"}) {
    EXPECT_EQ(read(logical("bytes", "decimal", parameters), "\x02\xff"), R"("/w==")") << parameters;
  }
  EXPECT_EQ(read(logical("fixed", "decimal", R"(,"size":1,"precision":2)"), "\xff"), "-1");
  EXPECT_EQ(read(logical("fixed", "decimal", R"(,"size":1,"precision":3)"), "\xff"), R"("/w==")");
  EXPECT_EQ(read(logical("fixed", "uuid", R"(,"size":1)"), "\xff"), R"("/w==")");
  EXPECT_EQ(read(logical("long", "date"), "\x02"), "1");
  EXPECT_EQ(read(logical("int", "fortnights"), "\x02"), "1");
}

TEST(Avro, PrefersAConnectNameThatItKnows) {
  const auto named = [](std::string_view name) {
    return logical("long", "timestamp-millis", concat(R"(,"connect.name":")", name, '"'));
  };
  EXPECT_EQ(read(named("io.debezium.time.MicroTimestamp"), "\x02"), R"("1970-01-01T00:00:00.000001")");
  EXPECT_EQ(read(named("com.example.Moment"), "\x02"), R"("1970-01-01T00:00:00.001Z")");
}

TEST(Avro, ResolvesNamesInTheirNamespace) {
  const auto flag = [](std::string_view naming, std::string_view symbol) {
    return concat(R"({"type":"enum","name":)", naming, R"(,"symbols":[")", symbol, R"("]})");
  };
  const std::string inner = record("b.Inner", field("own", flag(R"("E")", "B")) + "," + field("e", R"("E")"));
  const std::string schema = record(
      "a.Outer", join(std::array{field("own", flag(R"("E")", "A")), field("inner", inner),
                                 field("e", R"("E")"), field("far", R"({"type":"b.E"})"),
                                 field("bare", flag(R"("F","namespace":"")", "C")), field("f", R"("F")")},
                      ","));
  EXPECT_EQ(read(schema, std::string(7, '\0')),
            R"({"own":"A","inner":{"own":"B","e":"B"},"e":"A","far":"B","bare":"C","f":"C"})");
}

TEST(Avro, ReferencesMayRepeatAType) {
  const std::string unit = record("Unit", field("n", R"("int")"));
  const SchemaText text{SchemaType::Avro,
                        R"(["A","B"])",
                        {{"A", record("A", field("a", unit))}, {"B", record("B", field("b", unit))}}};
  EXPECT_EQ(read_with(text, "\x02\x06"), R"({"b":{"n":3}})");
  EXPECT_FAILS_WITH(read_with({SchemaType::Avro, R"("A")", {{"A", "{"}}}, ""), R"(of reference "A")");
}

TEST(Avro, ARecursiveSchemaIsACycle) {
  const AvroSchema schema({SchemaType::Avro, record("a.List", field("next", R"(["null","List"])")), {}});
  EXPECT_EQ(schema.root().name, "a.List");
  EXPECT_EQ(schema.root().fields[0].type->branches[1], &schema.root());
}

TEST(Avro, AFrameChangesBytesAndWhatMayFollow) {
  EXPECT_EQ(read(R"("bytes")", "\x02x", true), R"("Ang=")");
  EXPECT_EQ(read(R"("bytes")", "\x02x"), R"("eA==")");
  EXPECT_EQ(read(R"("int")", "\x02\n", true), "1");
  EXPECT_FAILS_WITH(read(R"("int")", "\x02\n"), "only 1 of 2 bytes");
}

TEST(Avro, NamesWhereAndWhyADatumIsMalformed) {
  const std::string schema = record("R", field("tags", array_of(R"({"type":"map","values":"string"})")));
  EXPECT_FAILS_WITH(read(schema, "\x04\0\x02\x02k\x20xy"sv),
                    "at $.tags[1].k: a length of 16 runs past the end");
  EXPECT_FAILS_WITH(read(R"("string")", "\x05"), "-3 is negative");
  EXPECT_FAILS_WITH(read(R"("boolean")", "\x02"), "a boolean is 2");
  EXPECT_FAILS_WITH(read(R"("int")", "\x80\x80\x80\x80\x10"), "out of range for an int");
  EXPECT_FAILS_WITH(read(R"("long")", std::string(11, '\xff')), "more than 64 bits");
  EXPECT_FAILS_WITH(read(R"(["null"])", "\x01"), "no union branch -1");
  EXPECT_FAILS_WITH(read(R"({"type":"enum","name":"E","symbols":["A"]})", "\x02"), "no enum symbol 1");
  EXPECT_FAILS_WITH(read(array_of(R"("int")"), largest_long), "items runs past the end");
}

TEST(Avro, NamesWhyASchemaIsInvalid) {
  EXPECT_FAILS_WITH(read(record("a.R", field("x", R"("Gone")")), ""),
                    R"("a.Gone" is not defined, in field "x")");
  EXPECT_FAILS_WITH(read(record("R", field("x", record("R", ""))), ""), "defined twice");
  EXPECT_FAILS_WITH(read(record("R", field("x", R"("int")") + "," + field("x", R"("int")")), ""),
                    "two fields");
  EXPECT_FAILS_WITH(read(R"(["int",["long"]])", ""), "directly inside");
  EXPECT_FAILS_WITH(read(R"([null,"int"])", ""), "name in quotes");
  EXPECT_FAILS_WITH(read(R"({"type":"fixed","name":"F","size":-1})", ""), "size");
  EXPECT_FAILS_WITH(read(R"({"type":"array"})", ""), R"("items" is missing)");
}

TEST(Avro, BoundsNesting) {
  const std::string list = record("List", field("next", R"(["null","List"])"));
  EXPECT_EQ(read(list, std::string(255, '\x02') + '\0'),
            repeated(R"({"next":)", 256) + "null" + std::string(256, '}'));
  EXPECT_FAILS_WITH(read(list, std::string(256, '\x02') + '\0'), "256 levels");
  EXPECT_FAILS_WITH(read(record("R", field("again", R"("R")")), ""), "256 levels");
  EXPECT_FAILS_WITH(
      read(repeated(R"({"type":"array","items":)", 9999) + R"("int")" + std::string(9999, '}'), ""),
      "256 levels");
}

TEST(Avro, BoundsWhatADatumExpandsTo) {
  EXPECT_FAILS_WITH(read(array_of(R"("null")"), largest_long), "values");
  EXPECT_FAILS_WITH(read(array_of(R"("null")"), concat(smallest_long, '\0')), "values");
  EXPECT_FAILS_WITH(read(array_of(R"("null")"), std::string(100'000, '\x7e')), "values");

  std::string doubling = record("R0", "");
  for (int i = 1; i < 64; ++i) {
    doubling = record(concat('R', i), field("a", doubling) + "," + field("b", concat("\"R", i - 1, '"')));
  }
  EXPECT_FAILS_WITH(read(doubling, ""), "values");

  const std::string wordy = record("R", field(std::string(1 << 20, 'x'), R"("null")"));
  EXPECT_FAILS_WITH(read(array_of(wordy), "\x7e\0"sv), "bytes of names");

  const std::string decimals = array_of(logical("fixed", "decimal", R"(,"size":1024,"precision":9)"));
  EXPECT_FAILS_WITH(read(decimals, "\x80\x20" + std::string(size_t{2048} * 1024 + 1, '\0')), "long decimals");
}

TEST(Avro, BoundsASchemasSize) {
  EXPECT_FAILS_WITH(read(concat('[', repeated(R"("int",)", 100'000), R"("int"])"), ""), "100000 types");
  EXPECT_FAILS_WITH(read(record(std::string(1025, 'x'), ""), ""), "1024 bytes");
  EXPECT_FAILS_WITH(read(std::string(9 << 20, ' '), ""), "8388608 bytes");
}

}  // namespace
}  // namespace kafka_stream
