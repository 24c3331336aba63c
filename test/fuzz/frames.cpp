#include <array>

#include "base/text.h"
#include "format/key_reader.h"
#include "oracle.h"
#include "target.h"

namespace kafka_stream::fuzz {
namespace {

// A GUID stands for the id that is its last digit. Id 1 is a JSON Schema.
class Registry final : public SchemaSource {
 public:
  std::shared_ptr<const Schema> find(const SchemaQuery& query) override {
    const size_t id = query.id.guid.empty() ? query.id.number : query.id.guid.back() - '0';
    if (id == 0 || id > schemas_.size()) throw Error(sqlstate::undefined_object, "there is no such schema");
    return schemas_.at(id - 1);
  }

 private:
  static std::shared_ptr<const Schema> avro(std::string text) {
    return compile_avro({SchemaType::Avro, std::move(text), {}});
  }

  const std::array<std::shared_ptr<const Schema>, 5> schemas_{
      nullptr, avro(R"({"type":"record","name":"R","fields":[{"name":"id","type":"long"}]})"),
      avro(R"("bytes")"), avro(R"(["null","string",{"type":"array","items":"int"}])"),
      compile_protobuf({SchemaType::Protobuf,
                        "message A { optional int32 a = 1; } message B { message C { optional A a = 1; } }",
                        {}})};
};

// Digits: the format, the key's format (8 for none), and whether keys are UTF-16.
StreamSpec spec_of(std::string digits) {
  constexpr std::array formats{Format::Json, Format::Avro, Format::Protobuf, Format::Raw};
  digits.resize(3, '0');
  StreamSpec spec;
  spec.format = formats.at(digits[0] & 3);
  if ((digits[1] & 8) == 0) spec.options.key_format = static_cast<KeyFormat>(digits[1] & 7);
  if (digits[2] == '1') spec.options.encoding = "UTF-16BE";
  return spec;
}

void read_message(Input& input, Arena& arena) {
  static Registry registry;
  const StreamSpec spec = spec_of(std::string(input.next()));
  Message message;
  message.key = input.next();
  message.value = input.next();
  std::vector<Header> headers;
  while (!input.at_end()) {
    Header& header = headers.emplace_back(Header{input.next(), std::nullopt});
    if (const std::string_view value = input.next(); !value.empty()) header.value = value;
  }
  message.headers = headers;

  const auto decoder = make_decoder(spec.format, spec.options, {}, &registry);
  const auto refused = refusal_of([&] { checked(Value::array(decoder->decode(message, arena))); });
  KeyReader keys(spec, {}, &registry);
  const std::string key = checked(keys.read(message, false, arena));
  require_success("a key that was read before", [&] {
    keys.has_schema(message, arena);
    require_equal(key, checked(keys.read(message, false, arena)), "a key changed on being read again");
  });
  checked(KeyReader(spec, {"a", "b"}, &registry).read(message, true, arena));
  if (refused) throw Error(*refused);
}

}  // namespace

Target frames() {
  const std::string guid = from_hex("01 00000000 0000 0000 0000 0000000000");
  return {"frames",
          read_message,
          {{"18", from_hex("00 00000004 02 0261"), from_hex("00 00000002 54")},
           {"16", guid + from_hex("03 ff"), from_hex("00 00000004 04 0202 00")},
           {"27", from_hex("00 00000005 00 0801"), from_hex("00 00000005 040200 0a020801")},
           {"28", from_hex("0801"), from_hex("0a00"), "__key_schema_id", guid + from_hex("05"),
            "__value_schema_id", guid + from_hex("05 040200")},
           {"08", from_hex("00 00000001") + R"({"id":1})", from_hex("00 00000001") + "{}"},
           {"08",
            R"({"schema":{"type":"struct","fields":[{"field":"a","type":"bytes"}]},"payload":{"a":"AA=="}})"},
           {"31", "1,\"x\""},
           {"34", from_hex("ffffffff")},
           {"15", from_hex("0000000100000000")},
           {"321", from_hex("0061 d83d de00")}},
          concat(json_words, R"(__key_schema_id __value_schema_id "payload": "schema":null Obj)")};
}

}  // namespace kafka_stream::fuzz
