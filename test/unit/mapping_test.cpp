#include <gtest/gtest.h>

#include "base/text.h"
#include "mapping/selector.h"
#include "value_helpers.h"

namespace kafka_stream {
namespace {

class Selection : public testing::Test {
 protected:
  // Each is a path if it starts with $, and otherwise a column's name.
  void want(std::initializer_list<std::string_view> wanted) {
    for (const std::string_view one : wanted) {
      outputs.push_back(one.starts_with('$') ? selector.add_path(parse_source(one).path, one)
                                             : selector.add_name(one, one));
    }
  }

  std::string from(std::string_view json) {
    record = parse_json(json, arena);
    selector.select(record, arena);
    std::vector<std::string> values;
    for (const size_t output : outputs) {
      const std::optional<Value>& value = selector[output];
      values.push_back(value ? as_json(*value) : "absent");
    }
    return join(values, " ");
  }

  Arena arena;
  Selector selector;
  std::vector<size_t> outputs;
  Value record;
};

TEST(Source, HasSeveralSpellingsOfAName) {
  const Path path = parse_source("$.a.b").path;
  ASSERT_EQ(path.size(), 2);
  for (const char* text : {R"($["a"]["\u0062"])", "$[ 'a' ].b", R"( $."a".b )", "@key.a.b"}) {
    EXPECT_EQ(parse_source(text).path, path) << text;
  }
  EXPECT_EQ(parse_source("@headers.content.type").path.at(0).name, "content.type");
  EXPECT_EQ(parse_source("@timestamp").origin, Origin::Timestamp);
}

TEST(Source, RefusesWhatItCannotFollow) {
  for (const char* text : {"", "city", "$a", "$.", "$..a", "$.*", "$[-1]", "$[1:2]", "$[0", "$[\"a]",
                           "$[\"a\\", "$.a b", "$.a[?(@.b)]", "@offset.a", "@headers[0]", "@headers."}) {
    EXPECT_FAILS_WITH(parse_source(text), "invalid source") << text;
  }
  EXPECT_FAILS_WITH(parse_source("@ofset"), "\"@offset\"");
}

TEST_F(Selection, NamesIgnoreCaseAndWordSeparators) {
  want({"sensor_name", "имя"});
  EXPECT_EQ(from(R"({"sensorName":1,"ИМЯ":2})"), "1 2");
  EXPECT_EQ(from(R"({"Sensor Name":1})"), "1 absent");
  EXPECT_EQ(from(R"({"sensor-name":1})"), "1 absent");
  EXPECT_EQ(from(R"({"x":0,"SENSOR_NAME":3})"), "3 absent");
  EXPECT_EQ(from(R"({"sensorName":1,"SensorName":2,"sensor_name":null})"), "null absent");
}

TEST_F(Selection, AFieldThatFitsTwoColumnsFillsNeither) {
  want({"Zone", "zone", "id"});
  selector.note_other_column("_id");
  EXPECT_EQ(from(R"({"ZONE":1,"_id":2})"), "absent absent absent");
  EXPECT_EQ(from(R"({"zone":1,"Zone":2,"id":3})"), "2 1 3");
}

TEST_F(Selection, AmbiguityMattersOnlyInWantedFields) {
  want({"id", "$.a.b"});
  EXPECT_EQ(from(R"({"id":1,"x":1,"x":2})"), "1 absent");
  for (int repeat = 0; repeat < 2; ++repeat) EXPECT_FAILS_WITH(from(R"({"id":1,"id":2})"), "more than once");
  EXPECT_FAILS_WITH(from(R"({"ID":1,"Id":2})"), R"(column "id": fields "ID" and "Id")");
  EXPECT_FAILS_WITH(from(R"({"a":{"b":1,"b":2}})"), "more than once");
}

TEST_F(Selection, NoticesNamesThatOnlyDivideDifferently) {
  want({"a", "ab"});
  EXPECT_EQ(from(R"({"a":1,"bc":2})"), "1 absent");
  EXPECT_EQ(from(R"({"ab":1,"c":2})"), "absent 1");
}

TEST_F(Selection, PathsMatchExactly) {
  want({"$.a.b", R"($["a b"][1])", "$"});
  EXPECT_EQ(from(R"({"a":{"b":1},"a b":[2,3]})"), R"(1 3 {"a":{"b":1},"a b":[2,3]})");
  EXPECT_EQ(from(R"({"A":{"b":1},"a b":[2]})"), R"(absent absent {"A":{"b":1},"a b":[2]})");
  EXPECT_EQ(from(R"({"a":null,"a b":7})"), R"(null absent {"a":null,"a b":7})");
}

TEST_F(Selection, WildcardsGatherArraysThatStayInStep) {
  want({"$.items[*].id", "$.items[*].qty", "$.items[*].tags[*]"});
  EXPECT_EQ(from(R"({"items":[{"id":1,"tags":[5,6]},{"qty":2,"id":3},null,{"tags":[7]}]})"),
            "[1,3,null,null] [null,2,null,null] [5,6,7]");
  EXPECT_FAILS_WITH(from(R"({"items":[{"id":1},{"id":2,"id":3}]})"), "more than once");
  EXPECT_EQ(from(R"({"items":[]})"), "[] [] []");
  EXPECT_EQ(from(R"({"items":null})"), "null null null");
  EXPECT_EQ(from("{}"), "absent absent absent");
}

TEST_F(Selection, TheRestIsWhatNothingTook) {
  want({"id", "$.address.city", "$.geo.x", "$.tags[0]", "$.odd.x"});
  from(R"({"ID":1,"address":{"city":2,"zip":3},"geo":{"x":4},"tags":[5,6],"odd":7,"new":{"a":8}})");
  EXPECT_EQ(as_json(selector.rest(record, arena)), R"({"address":{"zip":3},"odd":7,"new":{"a":8}})");
  std::set<std::string> names;
  selector.list_rest(record, arena, names);
  EXPECT_EQ(join(names, " "), "address.zip new odd");
}

TEST_F(Selection, CopesWithManyColumnsAndFields) {
  for (int i = 0; i < 1600; ++i) want({concat("field_", i), concat("$.Field", i)});
  std::string json = "{\"" + std::string(500, '0') + "\":0";
  for (int i = 200'000; i >= 0; --i) json += concat(",\"Field", i, "\":", i);
  EXPECT_TRUE(from(json + "}").ends_with(" 1598 1598 1599 1599"));
  std::set<std::string> names;
  selector.list_rest(record, arena, names);
  EXPECT_EQ(names.size(), 100);
  EXPECT_EQ(*names.begin(), std::string(100, '0'));
}

}  // namespace
}  // namespace kafka_stream
