#include "format/avro_reader.h"

#include <algorithm>
#include <array>

#include "base/binary_decimal.h"
#include "base/hex.h"
#include "base/message.h"
#include "base/number_value.h"
#include "format/allowance.h"
#include "format/avro_input.h"

namespace kafka_stream {
namespace {

size_t most_values(size_t datum_bytes) {
  return std::min(100'000 + 16 * datum_bytes, max_json_values);
}

Value uuid_value(std::string_view bytes, Arena& arena) {
  constexpr size_t length = 36;
  char* text = arena.allocate(length);
  char* next = text;
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) *next++ = '-';
    for (const char digit : hex_of(bytes[i])) *next++ = digit;
  }
  return Value::string({text, length}).stored_as(Storage::Uuid);
}

// In ISO 8601, which keeps months, days and seconds apart.
Value duration_value(AvroInput parts, Arena& arena) {
  const auto months = parts.take_little_endian<uint32_t>();
  const auto days = parts.take_little_endian<uint32_t>();
  const auto millis = parts.take_little_endian<uint32_t>();
  const std::string fraction = millis % 1000 == 0 ? "" : concat(1000 + millis % 1000).replace(0, 1, 1, '.');
  return Value::string(arena.copy(concat('P', months, 'M', days, "DT", millis / 1000, fraction, 'S')));
}

// ClickHouse writes its wide integers as fixeds, and only their names tell the unsigned ones.
Storage storage_of_fixed(const AvroNode& node) {
  if (node.logical != AvroLogical::None) return Storage::Unknown;
  const std::string_view name = node.name.substr(node.name.rfind('.') + 1);
  return lower_ascii(name.substr(0, 4)) == "uint" ? Storage::UnsignedFixed : Storage::Fixed;
}

class Reader {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): each step is set on entering its level.
  Reader(std::string_view datum, Arena& arena)
      : input_(datum), arena_(arena), values_(most_values(datum.size()), "values"), text_(datum.size()) {}

  size_t left() const { return input_.left(); }

  Value read(const AvroNode& declared) {
    const AvroNode& node =
        declared.type != AvroType::Union
            ? declared
            : *declared.branches[input_.take_index(declared.branches.size(), "union branch")];
    const size_t before = left();
    const Value value = read_base(node);
    return node.connect && !value.is_null() ? connected(node, value, before - left()) : value;
  }

  Value read_unprefixed_bytes(const AvroNode& node) {
    const std::string_view bytes = input_.take(left());
    return node.connect ? connected(node, Value::bytes(bytes), bytes.size()) : from_bytes(node, bytes);
  }

  // Where reading stopped, as a mapping would spell it.
  std::string path() const {
    constexpr size_t longest = 200;
    std::string text = "$";
    for (int i = 0; i < depth_; ++i) {
      if (text.size() > longest) return text + "...";
      const Step& step = steps_[i];
      text += step.name == nullptr ? concat('[', step.index, ']') : concat('.', clip(*step.name, longest));
    }
    return text;
  }

 private:
  struct Step {
    const std::string_view* name;  // Null in an array, and before a map's key is known.
    size_t index;
  };

  Value read_base(const AvroNode& node) {
    switch (node.type) {
      case AvroType::Boolean: return Value::boolean(input_.take_boolean());
      case AvroType::Int: {
        const Value number = integer_value(input_.take_int(), arena_);
        return node.logical == AvroLogical::None ? number.stored_as(Storage::Int32)
                                                 : number.as(node.time, node.unit);
      }
      case AvroType::Long: return integer_value(input_.take_long(), arena_).as(node.time, node.unit);
      case AvroType::Float: return float_value(input_.take_little_endian<float>(), arena_);
      case AvroType::Double: return float_value(input_.take_little_endian<double>(), arena_);
      case AvroType::Bytes: return from_bytes(node, input_.take_bytes());
      case AvroType::Fixed: return from_bytes(node, input_.take(node.size));
      case AvroType::String:
        return Value::string(input_.take_bytes())
            .stored_as(node.logical == AvroLogical::Uuid ? Storage::Uuid : Storage::Unknown);
      case AvroType::Enum: {
        const std::string_view symbol = node.symbols[input_.take_index(node.symbols.size(), "enum symbol")];
        text_.spend(symbol.size());
        return Value::string(symbol);
      }
      case AvroType::Record: return read_record(node);
      case AvroType::Array: return Value::array(read_blocks<Value>(*node.items));
      case AvroType::Map: return Value::record(read_blocks<Field>(*node.items));
      default: return {};
    }
  }

  Value from_bytes(const AvroNode& node, std::string_view bytes) {
    switch (node.logical) {
      case AvroLogical::Decimal: return decimal(bytes, node.scale);
      case AvroLogical::BigDecimal: {
        AvroInput parts(bytes);
        const std::string_view unscaled = parts.take_bytes();
        const int32_t scale = parts.take_int();
        if (parts.left() != 0) AvroInput::fail("a big-decimal has bytes after its scale");
        return decimal(unscaled, scale);
      }
      case AvroLogical::Uuid: return uuid_value(bytes, arena_);
      case AvroLogical::Duration: return duration_value(AvroInput(bytes), arena_);
      default:
        return Value::bytes(bytes).stored_as(node.type == AvroType::Fixed ? storage_of_fixed(node)
                                                                          : Storage::Unknown);
    }
  }

  Value decimal(std::string_view unscaled, int32_t scale) {
    return text_.charged(Value::number(spell_binary_decimal(unscaled, scale, arena_)), unscaled.size());
  }

  Value connected(const AvroNode& node, const Value& base, size_t encoded_bytes) {
    return text_.charged(apply_connect_type(node.connect, base, arena_), encoded_bytes);
  }

  Step& enter() {
    if (depth_ == max_nesting_depth) {
      throw Error(sqlstate::limit_exceeded, concat("it is nested more than ", depth_, " levels deep"));
    }
    return steps_[depth_++] = {nullptr, 0};
  }

  Value read_record(const AvroNode& node) {
    values_.spend(node.fields.size());
    text_.spend(node.size);
    auto* fields = arena_.allocate_array<Field>(node.fields.size());
    Field* next = fields;
    Step& step = enter();
    for (const AvroField& field : node.fields) {
      step.name = &field.name;
      *next++ = {field.name, read(*field.type)};
    }
    --depth_;
    return Value::record({fields, node.fields.size()});
  }

  // The Values of an array, or the Fields of a map.
  template <typename Member>
  std::span<const Member> read_blocks(const AvroNode& type) {
    Member* members = nullptr;
    size_t size = 0;
    size_t room = 0;
    while (const uint64_t count = input_.take_block_count()) {
      const bool may_be_empty =
          type.type == AvroType::Null || type.type == AvroType::Record || type.type == AvroType::Fixed;
      if (count > left() && !may_be_empty) {
        AvroInput::fail("a count of ", count, " items runs past the end of the message");
      }
      values_.spend(count);
      if (size + count > room) {
        room = std::max<size_t>(size + count, 2 * room);
        auto* larger = arena_.allocate_array<Member>(room);
        std::uninitialized_copy_n(members, size, larger);
        members = larger;
      }
      Step& step = enter();
      for (const size_t end = size + count; size < end; ++size) {
        step = {nullptr, size};
        if constexpr (std::is_same_v<Member, Field>) {
          members[size].name = input_.take_bytes();
          step.name = &members[size].name;
          members[size].value = read(type);
        } else {
          members[size] = read(type);
        }
      }
      --depth_;
    }
    return {members, size};
  }

  AvroInput input_;
  Arena& arena_;
  Allowance values_;
  TextAllowance text_;
  int depth_ = 0;
  std::array<Step, max_nesting_depth> steps_;
};

}  // namespace

Value read_avro(const AvroNode& type, std::string_view datum, bool is_framed, Arena& arena) {
  Reader reader(datum, arena);
  try {
    if (is_framed && type.type == AvroType::Bytes) return reader.read_unprefixed_bytes(type);
    const Value value = reader.read(type);
    if (is_framed || reader.left() == 0) return value;
    AvroInput::fail("the schema accounts for only ", datum.size() - reader.left(), " of ", datum.size(),
                    " bytes");
  } catch (Error& error) {
    error.message = concat("invalid Avro at ", reader.path(), ": ", error.message);
    if (!is_framed && error.sqlstate == sqlstate::invalid_binary) {
      error.hint = R"(The option "avro_schema" must be exactly the schema that wrote the message.)";
    }
    throw;
  }
}

}  // namespace kafka_stream
