#include <gtest/gtest.h>

#include <random>

#include "base/text.h"
#include "format/avro_derivation.h"
#include "format/avro_writer.h"
#include "format/csv_reader.h"
#include "format/csv_writer.h"
#include "value_helpers.h"

namespace kafka_stream {
namespace {

using Type = ValueShape::Type;

ValueShape named(Type type, std::string name, std::vector<std::string> labels,
                 std::vector<ValueShape> parts = {}) {
  ValueShape shape(type);
  shape.name = std::move(name);
  shape.labels = std::move(labels);
  shape.parts = std::move(parts);
  return shape;
}

ValueShape decimal(int precision, int scale) {
  ValueShape shape(Type::Decimal);
  shape.is_nullable = false;
  shape.precision = precision;
  shape.scale = scale;
  return shape;
}

struct Written {
  std::string bytes;
  std::string read_back;
};

Written write(const ValueShape& shape, std::string_view json) {
  SchemaText text;
  text.text = derive_avro_schema(shape);
  const AvroSchema schema(text);
  Arena arena;
  Written written;
  append_avro(schema.root(), parse_json(json, arena), written.bytes);
  written.read_back = as_json(schema.read(written.bytes, {}, arena));
  return written;
}

TEST(AvroWriter, DecimalsAreTwosComplement) {
  EXPECT_EQ(write(decimal(5, 2), "1.28").bytes, std::string("\x04\x00\x80", 3));
  EXPECT_EQ(write(decimal(5, 2), "-0.01").bytes, "\x02\xFF");
  EXPECT_EQ(write(decimal(5, 2), "0").bytes, std::string("\x02\x00", 2));
  EXPECT_EQ(write(decimal(5, 2), "-2.5").read_back, "-2.50");
}

TEST(AvroWriter, DecimalsOfAnyLengthReadBack) {
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must be repeatable.
  for (int round = 0; round < 300; ++round) {
    std::string number = concat(round % 2 == 0 ? "-" : "", 1 + random() % 9);
    for (int i = 0; i < round; ++i) number += concat(random() % 10);
    number += concat('.', random() % 10);
    EXPECT_EQ(write(decimal(400, 1), number).read_back, number);
  }
}

TEST(AvroWriter, RefusesWhatItWouldChange) {
  EXPECT_FAILS_WITH(write(decimal(5, 2), "1.234"), "cannot hold \"1.234\"");
  EXPECT_FAILS_WITH(write(decimal(5, 2), R"("NaN")"), "cannot hold \"NaN\"");
  EXPECT_FAILS_WITH(write(decimal(5, 2), "null"), "cannot hold");
  EXPECT_FAILS_WITH(write(ValueShape(Type::Int), "2147483648"), "cannot hold \"2147483648\"");
  EXPECT_FAILS_WITH(write(named(Type::Enum, "e", {"a"}), R"("b")"), "cannot hold \"b\"");
}

TEST(AvroDerivation, IllegalNamesGiveWayAndReadBack) {
  const ValueShape mood = named(Type::Enum, "int", {"so so", "so_so", "", "né"});
  const ValueShape row = named(Type::Record, "my-topic", {"1st mood", "_1st_mood"}, {mood, mood});
  EXPECT_EQ(
      derive_avro_schema(row),
      R"(["null",{"type":"record","name":"my_topic","fields":[{"name":"_1st_mood_2","type":["null",)"
      R"({"type":"enum","name":"int_2","symbols":["so_so_2","so_so","_","n_"],)"
      R"("kafka_stream.symbols":["so so","so_so","","né"]}],"default":null,"kafka_stream.name":"1st mood"},)"
      R"({"name":"_1st_mood","type":["null","int_2"],"default":null}]}])");
  const std::string json = R"({"1st mood":"né","_1st_mood":"so so"})";
  EXPECT_EQ(write(row, json).read_back, json);
}

TEST(CsvWriter, AnyTextReadsBack) {
  constexpr std::string_view alphabet = "aN;'\"\\. \t\r\n";
  std::mt19937 random(11);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must be repeatable.
  Options options;
  options.delimiter = ';';
  options.quote = '\'';
  options.null = "N";
  CsvReader reader(options, options.delimiter);
  for (int round = 0; round < 2000; ++round) {
    Arena arena;
    std::vector<Field> fields(1 + random() % 3);
    for (Field& field : fields) {
      std::string text(random() % 4, ' ');
      for (char& byte : text) byte = alphabet[random() % alphabet.size()];
      if (random() % 5 != 0) field.value = Value::string(arena.copy(text));
    }
    std::string line;
    append_csv(fields, options, line);
    const CsvReader::Result result = reader.read(arena.copy(line), arena);
    ASSERT_EQ(result.lines.size(), 1U) << line;
    EXPECT_EQ(as_json(Value::record(result.lines.front().fields)), as_json(Value::record(fields))) << line;
  }
}

TEST(CsvWriter, RefusesABlankLine) {
  std::string line;
  EXPECT_FAILS_WITH(append_csv(std::vector<Field>(2), Options(), line), "blank line");
}

}  // namespace
}  // namespace kafka_stream
