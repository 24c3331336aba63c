#include <gtest/gtest.h>

#include <array>
#include <random>

#include "mapping/csv_header.h"
#include "value_helpers.h"

namespace kafka_stream {
namespace {

class Csv : public testing::Test {
 protected:
  std::string records(std::string_view message) const {
    return decoded(*make_decoder(Format::Csv, options, layout), message, '"');
  }

  Options options;
  CsvLayout layout{{"a", "b"}, 0, {}};
};

TEST_F(Csv, OnlyAnUnquotedMarkerIsNull) {
  EXPECT_EQ(records(",\"\""), R"([{"a":null,"b":""}])");
  options.null = "\\N";
  EXPECT_EQ(records("\"\\N\",\\N\nx,"), R"([{"a":"\\N","b":null},{"a":"x","b":""}])");
}

TEST_F(Csv, KeepsSpacesAndQuotedLineEndings) {
  EXPECT_EQ(records(" x\t,\"1,\r\n\"\"2\"\"\""), R"([{"a":" x\t","b":"1,\r\n\"2\""}])");
}

TEST_F(Csv, TakesAnyLineEndingAndSkipsBlankLines) {
  EXPECT_EQ(records("\xEF\xBB\xBF\n1,2\r\n\r\n,\n \t\n3,4\r\"5\",6\n\n"),
            R"([{"a":"1","b":"2"},{"a":"3","b":"4"},{"a":"5","b":"6"}])");
  EXPECT_EQ(records(" \r\n"), "[]");
}

TEST_F(Csv, TakesAnotherDelimiterAndQuote) {
  options.delimiter = '\t';
  options.quote = '\'';
  EXPECT_EQ(records("'it''s\t'\t5\""), R"([{"a":"it's\t","b":"5\""}])");
}

TEST_F(Csv, HeaderNamesTheFields) {
  layout = {};
  options.header = true;
  options.skip_lines = 2;
  EXPECT_EQ(records("A 5\" title\r\n\r\nx, y ,\n1,2,3"), R"([{"x":"1","y":"2","column_3":"3"}])");
  EXPECT_FAILS_WITH(records("\n\nx,y\n1,2\n3"), "line 5 has 1 field, but the header has 2");
  options.skip_lines = 0;
  EXPECT_FAILS_WITH(records("Report\nMarch\nx,y\n1,2"), "skip_lines");
}

TEST_F(Csv, AWrongCountNamesTheRemedy) {
  EXPECT_FAILS_WITH(records("1;2"), R"("delimiter" to ";")");
  EXPECT_FAILS_WITH(records("1,5\t2,5"), R"("delimiter" to "\t")");
  EXPECT_FAILS_WITH(records("\"1\"|\"2\""), R"("delimiter" to "|")");
  EXPECT_FAILS_WITH(records("Report\n1,2"), "skip_lines");
  EXPECT_FAILS_WITH(records("1,2,3"), "csv_columns");
  layout = {{}, 3, {}};
  EXPECT_FAILS_WITH(records("1,2"), "at least 3");
}

TEST_F(Csv, ABadQuoteDoesNotSpoilTheNextMessage) {
  const auto decoder = make_decoder(Format::Csv, options, layout);
  EXPECT_FAILS_WITH(decoded(*decoder, "1,2\n\n\"3,4"), "line 3 has a quote that is never closed");
  EXPECT_EQ(decoded(*decoder, "5,6"), R"([{"a":"5","b":"6"}])");
  EXPECT_FAILS_WITH(decoded(*decoder, "1,5\" disk"), "line 1 has a quote in the middle");
  EXPECT_EQ(decoded(*decoder, "7,8"), R"([{"a":"7","b":"8"}])");
  EXPECT_FAILS_WITH(decoded(*decoder, R"({"a":1})"), "format to \"json\"");
}

TEST_F(Csv, ReadsBackRandomFields) {
  constexpr std::string_view alphabet = "a ,\"\r\n";
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int round = 0; round < 2000; ++round) {
    std::string message;
    std::string expected;
    for (int field = 0; field < 6; ++field) {
      std::string text;
      std::string quoted = "\"";
      for (unsigned length = random() % 4; length > 0; --length) {
        text += alphabet[random() % alphabet.size()];
        quoted.append(text.back() == '"' ? 2 : 1, text.back());
      }
      const bool would_blank_line = text.empty() && field % 2 == 1 && expected.ends_with("null");
      const bool plain =
          text.find_first_of(",\"\r\n") == std::string::npos && !would_blank_line && random() % 2 == 0;
      message += plain ? text : quoted + '"';
      message += field % 2 == 0 ? "," : std::array{"\n", "\r", "\r\n", "\n\n"}[random() % 4];
      expected += field % 2 == 0 ? ",{\"a\":" : ",\"b\":";
      append_json(plain && text.empty() ? Value() : Value::string(text), expected);
      if (field % 2 == 1) expected += '}';
    }
    ASSERT_EQ(records(message), "[" + expected.substr(1) + "]") << message;
  }
}

TEST_F(Csv, SkipsAFirstLineThatNamesTheColumns) {
  CsvHeader header;
  header.add_name_at(0, "id");
  header.add_name_at(1, "full_name");
  layout.is_header = [&](auto line) { return header.names_the_columns(line); };
  EXPECT_EQ(records("ID, FullName\n1,x"), R"([{"a":"1","b":"x"}])");
  EXPECT_EQ(records("id,x"), R"([{"a":"id","b":"x"}])");
  EXPECT_EQ(records("id,id"), R"([{"a":"id","b":"id"}])");
  EXPECT_THROW(records("full_name,id\nx,1"), MisorderedHeader);
}

}  // namespace
}  // namespace kafka_stream
