#include <algorithm>

#include "base/text.h"
#include "format/avro_derivation.h"
#include "format/avro_schema.h"
#include "format/avro_writer.h"
#include "oracle.h"
#include "target.h"

namespace kafka_stream::fuzz {
namespace {

using Type = ValueShape::Type;

// A letter for each type, from "a" in the order of their enumeration; a capital is not nullable. A decimal is
// followed by its scale, and an enum or a record by its number of labels.
class ShapeReader {
 public:
  ShapeReader(std::string_view letters, std::string_view labels)
      : letters_(letters), labels_(split(labels, ',')) {}

  ValueShape take_shape(int depth) {
    constexpr int deepest = 8;
    constexpr unsigned types = static_cast<unsigned>(Type::Record) + 1;
    const unsigned letter = take();
    ValueShape shape(depth == deepest ? Type::Long : static_cast<Type>((letter - 1) % 32 % types));
    shape.is_nullable = letter >= 'a';
    if (shape.type == Type::Decimal) {
      shape.precision = 1000;
      shape.scale = static_cast<int>(take() % 48);
    } else if (shape.type == Type::Array || shape.type == Type::Map) {
      shape.parts.push_back(take_shape(depth + 1));
    } else if (shape.type == Type::Enum || shape.type == Type::Record) {
      shape.name = take_label();
      for (unsigned count = take() % 16; count > 0; --count) add_label(shape, depth);
    }
    return shape;
  }

 private:
  unsigned take() { return taken_ < letters_.size() ? static_cast<unsigned char>(letters_[taken_++]) : 'A'; }
  std::string take_label() { return std::string(labels_[labels_taken_++ % labels_.size()]); }

  // The server lets no type have a label twice.
  void add_label(ValueShape& shape, int depth) {
    std::string label = take_label();
    while (std::find(shape.labels.begin(), shape.labels.end(), label) != shape.labels.end()) label += '+';
    shape.labels.push_back(label);
    if (shape.type == Type::Record) shape.parts.push_back(take_shape(depth + 1));
  }

  std::string_view letters_;
  std::vector<std::string_view> labels_;
  size_t taken_ = 0;
  size_t labels_taken_ = 0;
};

void read_write_and_read(Input& input, Arena& arena) {
  const std::string_view letters = input.next();
  const ValueShape shape = ShapeReader(letters, input.next()).take_shape(0);
  std::optional<AvroSchema> schema;
  require_success("a derived schema", [&] {
    schema.emplace(SchemaText{SchemaType::Avro, derive_avro_schema(shape), {}});
  });

  const Value value = schema->read(input.next(), {}, arena);
  std::string written;
  require_success("what was read", [&] {
    append_avro(schema->root(), value, written);
    require_equal(checked(value), checked(schema->read(arena.copy(written), {}, arena)),
                  "Avro changed on being written and read");
  });
}

}  // namespace

Target avro_data() {
  return {"avro_data",
          read_write_and_read,
          {{"T7ABCDEFg", "row,a,b c,1,é,b_c,int,",
            from_hex("01 03 feff03 0000803f 000000000000f07f 0261 02 02ff")},
           {"T8HIJKLMNO", "r,a,b", from_hex("0261 047b7d 02 80897a 01 d00f 8080808010 ffffffffffffffffff01")},
           {"RP2", "", from_hex("06 0200 04ff7f 10 7fffffffffffffff 00")},
           {"SrQ2", "e,x,y z", from_hex("01 0c 026b 02 02 02 00 00")},
           {"T2t1ct1c", "r", from_hex("02 02 54 00")}},
          "\xFF\xFF\xFF\xFF\x0F \xFE\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x01 \x80\x80\x01 null record _2"};
}

}  // namespace kafka_stream::fuzz
