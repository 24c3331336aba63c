#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/stubs/common.h>

#include "base/text.h"
#include "format/protobuf_file.h"
#include "format/schema.h"
#include "oracle.h"
#include "target.h"

namespace kafka_stream::fuzz {
namespace {

namespace pb = google::protobuf;

constexpr std::string_view every_type = R"(syntax = "proto3";
  message M { int32 a = 1; sint64 b = 2; string c = 3; bytes d = 4; double e = 5; float f = 6; bool g = 7;
    E h = 8; M i = 9; repeated sint32 j = 10; repeated M k = 11; map<int32, M> l = 12; map<string, E> m = 13;
    oneof o { uint32 n = 14; M p = 15; } repeated fixed32 q = 16; sfixed64 r = 17; uint64 s = 18; }
  enum E { Z = 0; Y = 1; })";

const pb::Message& prototype() {
  static pb::DescriptorPool pool;
  static pb::DynamicMessageFactory factory;
  protobuf::File file = protobuf::parse_file(every_type);
  file.set_name("every_type.proto");
  return *factory.GetPrototype(pool.BuildFile(file)->message_type(0));
}

// libprotobuf merges repeats and drops what is overridden, so what it writes back is the plain form.
void compare_with_libprotobuf(std::string_view datum, Arena& arena) {
#if GOOGLE_PROTOBUF_VERSION < 4022000
  const pb::LogSilencer silencer;
#endif
  static const auto schema = compile_protobuf({SchemaType::Protobuf, std::string(every_type), {}});
  static const pb::Message& empty = prototype();
  const std::unique_ptr<pb::Message> message(empty.New());
  const bool is_valid = message->ParseFromString(std::string(datum));
  std::string ours;
  if (const auto error = refusal_of([&] { ours = checked(schema->read(datum, {}, arena)); })) {
    // libprotobuf passes over a field of the wrong type, and over a tag's excess bits.
    const auto says = [&](std::string_view words) { return error->message.find(words) != std::string::npos; };
    require(!is_valid || says("does not have the type") || says("tag is invalid"), error->message);
    throw Error(*error);
  }
  if (!is_valid) return;
  message->DiscardUnknownFields();
  require_success("what libprotobuf writes", [&] {
    require_equal(ours, checked(schema->read(arena.copy(message->SerializeAsString()), {}, arena)),
                  "libprotobuf reads it otherwise");
  });
}

// The datum, then a schema and the one file that it may import.
void compile_and_read(Input& input, Arena& arena) {
  const std::string_view datum = input.next();
  if (input.at_end()) return compare_with_libprotobuf(datum, arena);
  SchemaText text{SchemaType::Protobuf, std::string(input.next()), {}};
  if (!input.at_end()) text.references.push_back({"r.proto", std::string(input.next())});
  const std::shared_ptr<const Schema> schema = compile_protobuf(text);
  text = {};
  check(declared_type(*schema, {}));
  checked(schema->read(datum, {}, arena));
}

std::vector<std::string> importing(std::string_view file, std::string_view type, std::string_view datum) {
  return {from_hex(datum),
          concat(R"(syntax="proto3";import ")", file, R"(.proto";message M{)", type, " a=1;}")};
}

}  // namespace

Target protobuf_messages() {
  return {
      "protobuf",
      compile_and_read,
      {{from_hex("0801 1003 1a0161 2201ff 29000000000000f03f 350000803f 3801 4001 4a020801 4a021001")},
       {from_hex("52020102 5003 5a00 6206080112020802 6a050a01611001 7001 7a020801 850101000000 a301a401")},
       {from_hex("0801 13 1801 14 2001"),
        R"(package p;message M{required int32 a=1;optional group G=2{optional bool b=3;})"
        R"(optional E e=4[default=B];optional bytes s=5[default="\001"];optional double d=6[default=inf];)"
        R"(enum E{A=0;B=1;}extensions 9 to max;})"},
       {from_hex("0a020801 1001"),
        R"(syntax="proto3";import "r.proto";message M{.r.R r=1;optional int64 o=2;map<bool,M> m=3;oneof x{N n=4;}message N{}})",
        R"(syntax="proto3";package r;message R{repeated uint32 a=1[packed=false];})"},
       {from_hex("0801"), "Ig4KAU0SCQoBYRgBIAEoBQ=="},
       importing("google/protobuf/timestamp", "google.protobuf.Timestamp", "0a04 0801 1001"),
       importing("google/protobuf/duration", "repeated google.protobuf.Duration", "0a04 0801 1001"),
       importing("google/protobuf/wrappers", "google.protobuf.Int64Value", "0a02 0801"),
       importing("google/protobuf/struct", "google.protobuf.Struct", "0a0d 0a0b 0a0161 1206 3204 0a02 2001"),
       importing("google/protobuf/any", "google.protobuf.Any", "0a08 0a022f4d 1202 0a00"),
       importing("google/type/date", "google.type.Date", "0a07 08e80f 1002 181d"),
       importing("google/type/timeofday", "google.type.TimeOfDay", "0a06 0801 1002 2003"),
       importing("google/type/decimal", "google.type.Decimal", "0a05 0a03 312e35"),
       importing("confluent/type/decimal", "confluent.type.Decimal", "0a05 0a017b 1802")},
      "message enum oneof repeated optional required group extend reserved option map_entry=true; "
      "map<string, "
      "import public package syntax edition proto2 proto3 [default= sint32 fixed64 float bytes string bool "
      "google.protobuf. google.type. Value ListValue FieldMask NullValue Timestamp "
      "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x01 \xFF\xFF\xFF\xFF\x07"};
}

}  // namespace kafka_stream::fuzz
