#include "base/text.h"
#include "format/schema.h"
#include "oracle.h"
#include "target.h"

namespace kafka_stream::fuzz {
namespace {

void compile_and_read(Input& input, Arena& arena) {
  SchemaText text{SchemaType::Avro, std::string(input.next()), {}};
  const std::string_view datum = input.next();
  while (!input.at_end()) text.references.push_back({"reference", std::string(input.next())});
  const std::shared_ptr<const Schema> schema = compile_avro(text);
  text = {};
  const int32_t frame[] = {0};
  check(declared_type(*schema, frame));
  checked(schema->read(datum, frame, arena));
  checked(schema->read(datum, {}, arena));
}

std::vector<std::string> seed(std::string schema, std::string_view datum) {
  return {std::move(schema), from_hex(datum)};
}

std::string connect_record(std::string_view name, std::string_view fields) {
  return concat(R"({"type":"record","name":"R","connect.name":"io.debezium.data.)", name, R"(","fields":[)",
                fields, "]}");
}

}  // namespace

Target avro_schemas() {
  return {
      "avro_schemas",
      compile_and_read,
      {seed(R"({"type":"record","name":"N","namespace":"a.b","fields":[{"name":"v","type":"float"},)"
            R"({"name":"next","type":["null","N","boolean"],"kafka_stream.name":"x y"}]})",
            "0000803f 02 0000c07f 00"),
       seed(
           R"({"type":"map","values":{"type":"enum","name":"E","symbols":["A","B"],"kafka_stream.symbols":["a","b"]}})",
           "01 06 0261 02 00"),
       seed(
           R"({"type":"array","items":{"type":"fixed","name":"F","size":2,"logicalType":"decimal","precision":4,"scale":2}})",
           "04 0001 ff00 00"),
       seed(
           R"([{"type":"fixed","name":"U","size":16,"logicalType":"uuid"},{"type":"fixed","name":"UInt8","size":1},)"
           R"({"type":"fixed","name":"D","size":12,"logicalType":"duration"}])",
           "04 01000000 02000000 e9030000"),
       seed(R"([{"type":"bytes","logicalType":"big-decimal"},{"type":"int","logicalType":"date"}])",
            "00 06 027b 04"),
       seed(R"({"type":"long","logicalType":"timestamp-micros"})", "feffffffffffff01"),
       seed(
           R"(["null",{"type":"bytes","connect.name":"io.debezium.data.Bits","connect.parameters":{"length":"9"}}])",
           "02 02 05"),
       seed(R"({"type":"string","connect.name":"io.debezium.time.IsoDate"})", "16 303030302d30312d30315a"),
       seed(connect_record("VariableScaleDecimal",
                           R"({"name":"scale","type":"int"},{"name":"value","type":"bytes"})"),
            "04 02 7b"),
       seed(connect_record("SparseVector", R"({"name":"dimensions","type":"int"},)"
                                           R"({"name":"vector","type":{"type":"map","values":"double"}})"),
            "04 02 0231 000000000000f03f 00"),
       {R"({"type":"array","items":"a.T"})", from_hex("02 00"),
        R"({"type":"error","name":"a.T","fields":[]})"}},
      concat(
          json_words, connect_words(),
          R"("null" "boolean" "int" "long" "float" "double" "bytes" "string" "record" "enum" "array" "map" )"
          R"("fixed" "type": "name": "namespace":"n", "fields":[ "items": "values": "size":0 "scale": )"
          R"("logicalType": {"name":"z","type":"N"}, {"type":"array","items": date time-millis time-micros )"
          R"(timestamp-millis timestamp-nanos local-timestamp-micros decimal big-decimal uuid duration)")};
}

}  // namespace kafka_stream::fuzz
