#include "format/json.h"

#include <gtest/gtest.h>
#include <simdjson.h>

#include <random>

#include "base/message.h"
#include "value_helpers.h"

namespace kafka_stream {
namespace {

using namespace std::string_literals;

std::string rewritten(std::string_view text) {
  Arena arena;
  return as_json(parse_json(text, arena));
}

std::string records(std::string_view message, char padding = '}') {
  const Options options;
  return decoded(*make_decoder(Format::Json, options), message, padding);
}

TEST(Json, KeepsDigitsAndRepeatedNames) {
  const std::string text = R"({"a":555000111222333444555666,"a":-0.10000000000000000001,"b":[1E999,-0,{}]})";
  EXPECT_EQ(rewritten(text), text);
}

TEST(Json, ReadsScalarsAndIgnoresWhitespace) {
  EXPECT_EQ(rewritten(" 12 "), "12");
  EXPECT_EQ(rewritten("\"a\"\n"), "\"a\"");
  EXPECT_EQ(rewritten("\r\n[ true ,\tfalse , null , \"x \" ] "), R"([true,false,null,"x "])");
  for (const char* text : {"", "1,2", "1],[2", "1] [2", "{} {}"})
    EXPECT_FAILS_WITH(rewritten(text), "invalid JSON");
}

TEST(Json, UnescapesNamesAndStrings) {
  EXPECT_EQ(rewritten(R"({"\u0062\"":"\u00e9\u20AC\ud83d\ude00\/\\\n\u0001"})"),
            R"({"b\"":"é€😀/\\\n\u0001"})");
}

TEST(Json, HandsOnWhatIsNotUnicode) {
  Arena arena;
  EXPECT_EQ(parse_json(R"("a\u0000b")", arena).text(), "a\0b"s);
  EXPECT_EQ(parse_json(R"("\ud800\u0041\udc00")", arena).text(), "\xED\xA0\x80\x41\xED\xB0\x80");
  EXPECT_EQ(records("{\"\xE9\":\"caf\xE9\",\"b\":\"é\"} {\"c\":1}"),
            "[{\"\xE9\":\"caf\xE9\",\"b\":\"é\"},{\"c\":1}]");
}

TEST(Json, WritesBytesAsBase64) {
  EXPECT_EQ(as_json(Value::bytes("")), R"("")");
  EXPECT_EQ(as_json(Value::bytes("\xFF")), R"("/w==")");
  EXPECT_EQ(as_json(Value::bytes("hello")), R"("aGVsbG8=")");
  EXPECT_EQ(as_json(Value::bytes("abc")), R"("YWJj")");
}

TEST(JsonMessage, HoldsOneObjectOrSeveral) {
  EXPECT_EQ(records("\xEF\xBB\xBF {\"a\":1}\n"), R"([{"a":1}])");
  EXPECT_EQ(records(R"([{"a":1},{"a":2}])"), R"([{"a":1},{"a":2}])");
  EXPECT_EQ(records("{\"a\":\"}\"}{\"a\":\"\\\"{\"}\r\n{}\n"), R"([{"a":"}"},{"a":"\"{"},{}])");
  for (const char* empty : {"", " \r\n", "[]", "\xEF\xBB\xBF"}) EXPECT_EQ(records(empty), "[]");
}

TEST(JsonMessage, IsValidatedThroughout) {
  for (const std::string value :
       {"01",    "1.",      ".5",        "+1",        "1e",          "-",        "1x",     "NaN",  "tru",
        "nulll", "True",    "'a'",       "[1,]",      "[,1]",        "[1 2]",    "{]",     "[}",   "{\"a\"}",
        "{1:2}", "\"a\":1", R"("\x41")", R"("\u12")", R"("\u+123")", "\"a\tb\"", "1\"a\"", "\xFF", ""}) {
    EXPECT_FAILS_WITH(records("{\"a\":" + value + ",\"b\":1}"), "invalid JSON") << value;
  }
  for (const char* message :
       {"{} x", "{},{}", "{} []", "[] []", "{}}", "{} {", "{} {\"a\":tru}", "[{}] {}"}) {
    EXPECT_FAILS_WITH(records(message), "invalid JSON") << message;
  }
}

TEST(JsonMessage, IsNeverCompletedByTheBytesAfterIt) {
  const std::string whole = R"({"a":[{"b":{"c":"d"}},[[1]]],"e":{"f":{"g":{}}}})";
  for (const std::string& text : {whole, "[" + whole + "]", "{}" + whole}) {
    for (size_t length = 3; length < text.size(); ++length) {
      for (const char padding : std::string_view("}]\",:{[1")) {
        EXPECT_FAILS_WITH(records(text.substr(0, length), padding), "is not closed") << length << padding;
      }
    }
  }
}

TEST(JsonMessage, ErrorsSayWhatAndWhere) {
  EXPECT_FAILS_WITH(records(R"({"a":1,"b":tru})"), "byte 12: expected a number");
  EXPECT_FAILS_WITH(records("{\"a\":\"x\ny\"}"), "byte 8: a line break");
  EXPECT_FAILS_WITH(records(R"({"a":1} {"a":"\q"})"), "byte 15: unknown escape");
  EXPECT_FAILS_WITH(records(R"([{},7])"), "element 2");
  EXPECT_FAILS_WITH(records(R"({"a":NaN})"), "put it in quotes");
  EXPECT_FAILS_WITH(records(R"(INFO {"a":1,"b":2})"), "no text before it");
  EXPECT_FAILS_WITH(records("1,Beijing"), "format to \"csv\"");
  EXPECT_FAILS_WITH(records(R"("{\"a\":1,\"b\":2}")"), "twice");
  EXPECT_FAILS_WITH(records("\xFF\xFE{\0}\0"s), "UTF-16");
  EXPECT_FAILS_WITH(records("\0{\0\"\0a"s), "UTF-16");
  EXPECT_FAILS_WITH(records("\0\0\0\0\1\2\4ab"s), "Confluent");
}

TEST(JsonMessage, HasLimits) {
  const auto nested = [](size_t depth) {
    return "{\"a\":" + std::string(depth - 1, '[') + std::string(depth - 1, ']') + "}";
  };
  EXPECT_EQ(records(nested(256)), "[" + nested(256) + "]");
  EXPECT_FAILS_WITH(records(nested(257)), "256 levels");
  EXPECT_FAILS_WITH(records(nested(1'000'000)), "256 levels");
  EXPECT_FAILS_WITH(records(std::string(max_message_bytes + 1, ' ')), "64 MiB");
}

// simdjson's other interface validates everything itself, so it is a second opinion.
TEST(Json, AcceptsWhatAValidatingParserAccepts) {
  const std::string original = R"({"a":[1,-2.5,true,{"b":null}],"c":"d\n\"","e":{"f":[[],{}]}})";
  constexpr std::string_view alphabet = "{}[]\",:\\ 0-.tn\n";
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  simdjson::dom::parser validator;
  for (int round = 0; round < 30'000; ++round) {
    std::string text = original;
    for (unsigned edits = 1 + random() % 3; edits > 0; --edits) {
      text.replace(random() % text.size(), random() % 3, random() % 2, alphabet[random() % alphabet.size()]);
    }
    const bool valid = validator.parse(text).error() == simdjson::SUCCESS;
    ASSERT_EQ(failure_of([&] { rewritten(text); }).empty(), valid) << text;
  }
}

}  // namespace
}  // namespace kafka_stream
