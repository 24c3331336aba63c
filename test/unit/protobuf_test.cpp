// Wire forms and schemas that ordinary serializers do not write. The integration tests have those that they
// do.
#include <gtest/gtest.h>

#include <random>

#include "base/message.h"
#include "base/text.h"
#include "format/schema.h"
#include "value_helpers.h"

namespace kafka_stream {
namespace {

std::string varint(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

std::string number(uint64_t field, int64_t value) {
  return varint(field << 3) + varint(static_cast<uint64_t>(value));
}

std::string bytes(uint64_t field, const std::string& content) {
  return varint(field << 3 | 2) + varint(content.size()) + content;
}

std::string group(uint64_t field, const std::string& content) {
  return varint(field << 3 | 3) + content + varint(field << 3 | 4);
}

std::string times(size_t count, std::string_view part) {
  std::string text;
  while (count-- > 0) text += part;
  return text;
}

std::string wrapped(int levels, const std::function<std::string(const std::string&)>& wrap) {
  std::string message;
  while (levels-- > 0) message = wrap(message);
  return message;
}

struct Proto {
  explicit Proto(std::string text, std::vector<SchemaText::Reference> references = {})
      : schema(compile_protobuf({SchemaType::Protobuf, std::move(text), std::move(references)})) {}

  std::string read(const std::string& message, const std::vector<int32_t>& indexes = {0}) const {
    Arena arena;
    return as_json(schema->read(message, indexes, arena));
  }

  std::shared_ptr<const Schema> schema;
};

Proto proto3(std::string_view declarations, std::vector<SchemaText::Reference> references = {}) {
  return Proto(concat("syntax = 'proto3';", declarations), std::move(references));
}

Proto holding(std::string_view file, std::string_view type) {
  return proto3(concat("import '", file, ".proto'; message M { ", type, " v = 1; }"));
}

TEST(Protobuf, UnsetFieldsAreZeroWithoutPresenceAndNullWithIt) {
  const Proto proto = proto3(R"(enum E { A = 0; } message M { int32 i = 1; string s = 2; E e = 3;
      optional int32 o = 4; M m = 5; repeated int32 r = 6; map<int32, M> p = 7; oneof c { bool b = 8; } })");
  EXPECT_EQ(proto.read(""), R"({"i":0,"s":"","e":"A","o":null,"m":null,"r":[],"p":{},"b":null})");
  EXPECT_EQ(proto.read(number(4, 0) + number(8, 0) + number(3, -7)),
            R"({"i":0,"s":"","e":-7,"o":0,"m":null,"r":[],"p":{},"b":false})");
}

TEST(Protobuf, Proto2HasDeclaredDefaultsAndRequiredFields) {
  const Proto proto(R"(enum E { A = 1; B = 2; } message M { required int32 id = 1; optional int32 none = 2;
      optional sint64 i = 3 [default = -0x10]; optional float f = 4 [default = -inf];
      optional bytes y = 5 [default = "\0\"\xff"]; optional E e = 6 [default = B];
      optional string s = 7 [default = "a\n" "b"]; optional double d = 8 [default = 1e-3]; })");
  EXPECT_EQ(proto.read(number(1, 1)),
            R"({"id":1,"none":null,"i":-16,"f":"-Infinity","y":"ACL/","e":"B","s":"a\nb","d":0.001})");
  EXPECT_FAILS_WITH(proto.read(""), R"(required field "id" of "M" is missing)");
}

TEST(Protobuf, LastScalarWinsAndMessagesMerge) {
  const Proto proto = proto3(R"(message M { int32 i = 1; N n = 2; oneof c { N a = 3; int32 b = 4; } }
      message N { int32 x = 1; repeated int32 r = 2; })");
  EXPECT_EQ(
      proto.read(number(1, 1) + bytes(2, number(1, 5) + number(2, 1)) + number(1, 2) +
                 bytes(2, bytes(2, "\2\3")) + bytes(3, number(1, 9)) + number(4, 1) + bytes(3, number(2, 4))),
      R"({"i":2,"n":{"x":5,"r":[1,2,3]},"a":{"x":0,"r":[4]},"b":null})");
}

TEST(Protobuf, MapsKeepTheLastOfAKeyAndFillInWhatEntriesLack) {
  const Proto proto = proto3("message M { map<bool, int32> a = 1; map<sint32, N> b = 2; } message N {}");
  EXPECT_EQ(proto.read(bytes(1, number(1, 1) + number(2, 1)) + bytes(1, "") +
                       bytes(1, number(2, 2) + number(1, 1)) + bytes(2, number(1, 1))),
            R"({"a":{"false":0,"true":2},"b":{"-1":{}}})");
}

TEST(Protobuf, ReadsGroupsAndPassesOverUnknownFields) {
  const Proto proto("message M { repeated group Item = 1 { optional int32 x = 2; } }");
  const std::string unknown =
      number(9, 1) + bytes(9, "\x0c") + group(9, group(1, "")) + "\x4d....\x49........";
  EXPECT_EQ(proto.read(unknown + group(1, unknown + number(2, 7)) + group(1, "")),
            R"({"item":[{"x":7},{"x":null}]})");
}

TEST(Protobuf, RejectsMalformedMessages) {
  const Proto proto = proto3("message M { int32 i = 1; string s = 2; repeated fixed32 r = 3; }");
  EXPECT_FAILS_WITH(proto.read("\x08"), "a number is cut short");
  EXPECT_FAILS_WITH(proto.read("\x08" + times(10, "\x80") + "\x01"), "too long");
  EXPECT_FAILS_WITH(proto.read("\x12\x05xy"), "field 2 is cut short");
  EXPECT_FAILS_WITH(proto.read("\x12" + varint(UINT64_MAX)), "field 2 is cut short");
  EXPECT_FAILS_WITH(proto.read(bytes(3, "12345")), "a number is cut short");
  EXPECT_FAILS_WITH(proto.read(number(0, 1)), "tag is invalid");
  EXPECT_FAILS_WITH(proto.read("\x0f"), "tag is invalid");
  EXPECT_FAILS_WITH(proto.read("\x4b"), "group 9 is cut short");
  EXPECT_FAILS_WITH(proto.read("\x4b\x54"), "a group ends that did not begin");
  EXPECT_FAILS_WITH(proto.read(bytes(1, "1")), R"(field "i" does not have the type)");
}

TEST(Protobuf, IndexesCountOnlyTheMessagesThatAreWrittenOut) {
  const Proto proto = proto3(R"(enum E { Z = 0; } message A {} message B { map<string, int32> m = 1;
      enum F { Y = 0; } message C { int32 c = 1; }
      repeated PEntry p = 2; message PEntry { option map_entry = true; string key = 1; int32 value = 2; }
      message D { int32 d = 1; } })");
  EXPECT_EQ(proto.read("", {}), "{}");
  EXPECT_EQ(proto.read("", {1, 0}), R"({"c":0})");
  EXPECT_EQ(proto.read("", {1, 2}), R"({"d":0})");
  EXPECT_EQ(proto.read(bytes(2, bytes(1, "k")), {1}), R"({"m":{},"p":{"k":0}})");
  EXPECT_FAILS_WITH(proto.read("", {2}), "message index 2 is not in");
  EXPECT_FAILS_WITH(proto.read("", {1, -1}), "message index -1 is not in");
}

TEST(Protobuf, NamesResolveOutwardsAmongImportedFiles) {
  const Proto proto = proto3(R"(package a.b; import "front.proto"; import "options/absent.proto";
      message M { T t = 1 [(absent.rule) = { min: 1, in: [{x: 2}] }]; .a.T u = 2; N n = 3; message N { bool inner = 1; } }
      message N { bool outer = 1; })",
                             {{"hidden.proto", "package a.b; message T { optional bool hidden = 1; }"},
                              {"back.proto", "package a; message T { optional bool back = 1; }"},
                              {"front.proto", "import public 'back.proto'; import 'hidden.proto';"}});
  EXPECT_EQ(proto.read(bytes(1, "") + bytes(2, "") + bytes(3, "")),
            R"({"t":{"back":null},"u":{"back":null},"n":{"inner":false}})");
}

TEST(Protobuf, TimesAreExactNanoseconds) {
  const auto read = [](int64_t seconds, int64_t nanos) {
    return holding("google/protobuf/timestamp", "google.protobuf.Timestamp")
        .read(bytes(1, number(1, seconds) + number(2, nanos)));
  };
  EXPECT_EQ(read(0, 0), R"({"v":"1970-01-01T00:00:00Z"})");
  EXPECT_EQ(read(253402300799, 1), R"({"v":"9999-12-31T23:59:59.000000001Z"})");
  EXPECT_EQ(read(-1, 250), R"({"v":"1969-12-31T23:59:59.00000025Z"})");
  EXPECT_EQ(read(-2, 250), R"({"v":"1969-12-31T23:59:58.00000025Z"})");
  EXPECT_EQ(read(-2, -250), R"({"v":"1969-12-31T23:59:57.99999975Z"})");
  EXPECT_EQ(read(INT64_MIN, 0), R"({"v":-9223372036854775808000000000})");
  EXPECT_EQ(read(1, 1'000'000'000), R"({"v":{"seconds":1,"nanos":1000000000}})");
}

TEST(Protobuf, APartialOrImpossibleDateRemainsARecord) {
  const Proto proto = holding("google/type/date", "google.type.Date");
  EXPECT_EQ(proto.read(bytes(1, number(1, 1969) + number(2, 12) + number(3, 31))), R"({"v":"1969-12-31"})");
  EXPECT_EQ(proto.read(bytes(1, number(2, 2) + number(3, 28))), R"({"v":{"year":0,"month":2,"day":28}})");
  EXPECT_EQ(proto.read(bytes(1, number(1, 2023) + number(2, 2) + number(3, 29))),
            R"({"v":{"year":2023,"month":2,"day":29}})");
}

TEST(Protobuf, AWellKnownNameWithOtherFieldsIsAnOrdinaryMessage) {
  const Proto proto =
      proto3("import 't'; message M { google.protobuf.Timestamp v = 1; }",
             {{"t", "package google.protobuf; message Timestamp { optional string s = 1; }"}});
  EXPECT_EQ(proto.read(bytes(1, bytes(1, "x"))), R"({"v":{"s":"x"}})");
}

TEST(Protobuf, NestingIsLimitedByEveryRoute) {
  const Proto proto = proto3(R"(import "google/protobuf/struct.proto"; import "google/protobuf/any.proto";
      message M { M m = 1; google.protobuf.Value v = 2; google.protobuf.Any a = 3; })");
  const auto in_message = [](const std::string& inner) { return bytes(1, inner); };
  const auto in_list = [](const std::string& inner) { return bytes(6, bytes(1, inner)); };
  const auto in_any = [](const std::string& inner) {
    return bytes(1, "/google.protobuf.Any") + bytes(2, inner);
  };
  EXPECT_NO_THROW(proto.read(wrapped(max_nesting_depth - 1, in_message)));
  EXPECT_NO_THROW(proto.read(bytes(2, wrapped(max_nesting_depth - 1, in_list))));
  for (const std::string& message :
       {wrapped(max_nesting_depth, in_message), bytes(2, wrapped(max_nesting_depth, in_list)),
        bytes(3, wrapped(max_nesting_depth, in_any)), times(1'000'000, "\x4b")}) {
    EXPECT_FAILS_WITH(proto.read(message), "nested more than 256 levels");
  }
}

TEST(Protobuf, ASmallMessageCannotExpandWithoutBound) {
  std::string fields;
  for (int i = 1; i <= 2000; ++i) fields += concat("int32 f", i, " = ", i, ";");
  EXPECT_FAILS_WITH(
      proto3("message M { repeated N n = 1; } message N {" + fields + "}").read(times(6000, bytes(1, ""))),
      "more than 10000000 values");
  const Proto wordy("message M { repeated M m = 1; optional string s = 2 [default = '" + times(500'000, "x") +
                    "']; }");
  EXPECT_FAILS_WITH(wordy.read(times(3000, bytes(1, ""))), "expands to more than");
}

TEST(Protobuf, BadSchemasAreRefusedInSilence) {
  testing::internal::CaptureStderr();
  EXPECT_FAILS_WITH(Proto(""), "neither .proto source nor");
  EXPECT_FAILS_WITH(Proto("AAAA"), "neither .proto source nor");
  EXPECT_FAILS_WITH(Proto("CgH/").read(""), "message index 0 is not in");  // A name that is not UTF-8.
  EXPECT_FAILS_WITH(Proto("// Nothing;"), "it is empty");
  EXPECT_FAILS_WITH(Proto("/* A\nB */\nmessage M { int32 }"), "Line 3: ");
  EXPECT_FAILS_WITH(Proto("syntax = 'proto4';"), "proto4");
  EXPECT_FAILS_WITH(Proto("edition = '2023';"), "editions are not supported");
  EXPECT_FAILS_WITH(proto3("import 'n.proto'; message M { N n = 1; }"), R"(type "N" is not defined)");
  EXPECT_FAILS_WITH(proto3("message M {}", {{"n.proto", "message {"}}), R"(in "n.proto")");
  EXPECT_FAILS_WITH(proto3("message M { bool a = 1; bool b = 1; }"), "repeats the name or number");
  EXPECT_FAILS_WITH(proto3("message M {} message M {}"), "declared twice");
  EXPECT_FAILS_WITH(proto3("message M {" + times(30'000, "optional bool a = 1;") + "}"), "repeats the name");
  EXPECT_FAILS_WITH(proto3(times(90'000, "message M {")), "nested more than 31 levels");
  EXPECT_NO_THROW(proto3(times(31, "message M {") + times(31, "}")));
  EXPECT_FAILS_WITH(proto3(times(200'000, ";")), "more than 200000 tokens");
  EXPECT_FAILS_WITH(proto3("package " + times(1000, "a.") + "a; message M {}"),
                    "name of more than 512 bytes");
  EXPECT_FAILS_WITH(proto3(times(1 << 20, ";")), "more than 1 MiB");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(Protobuf, DamagedSchemasAndMessagesGiveAValueOrAnError) {
  const std::string source = R"(syntax = "proto2"; import "google/protobuf/struct.proto"; package p;
      message M { optional M m = 1; map<string, E> p = 2; oneof c { google.protobuf.Value v = 3; bytes y = 4; }
        repeated group G = 5 { repeated sint64 r = 1 [packed = true]; optional bytes d = 2 [default = "\1"]; }
        enum E { option allow_alias = true; A = 0; B = 0; } reserved 9 to 11; extensions 20 to max; })";
  const std::string inner = bytes(2, bytes(1, "k") + number(2, 0)) + group(5, bytes(1, "\1\2\3"));
  const std::string message = bytes(1, inner) + bytes(3, bytes(6, bytes(1, number(4, 1)))) + inner;
  std::mt19937 random(1);
  const auto damaged = [&random](std::string text) {
    text[random() % text.size()] =
        random() % 2 == 0 ? text[random() % text.size()] : static_cast<char>(random());
    return text;
  };
  const Proto whole(source);
  constexpr int rounds = 2000;
  int failures = 0;
  testing::internal::CaptureStderr();
  for (int i = 0; i < rounds; ++i) {
    failures += failure_of([&] { Proto(damaged(source)).read(message); }).empty() ? 0 : 1;
    failures += failure_of([&] { whole.read(damaged(message)); }).empty() ? 0 : 1;
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_GT(failures, rounds / 2);
  EXPECT_LT(failures, 2 * rounds);
}

}  // namespace
}  // namespace kafka_stream
