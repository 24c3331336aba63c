// A field may come in any number of pieces, anywhere in its message. So a message is first scanned for the
// pieces of each field, and then each field is built from its own.
#include "format/protobuf_reader.h"

#include <algorithm>
#include <vector>

#include "base/binary_decimal.h"
#include "format/allowance.h"
#include "format/protobuf_values.h"
#include "format/protobuf_wire.h"

namespace kafka_stream::protobuf {
namespace {

constexpr uint32_t none = UINT32_MAX;

struct Piece {
  union {
    uint64_t bits;
    const char* data;
  };
  uint32_t size = 0;
  uint32_t next = none;

  std::string_view bytes() const { return {data, size}; }
};

// A list of one field's pieces.
struct Slot {
  uint32_t first = none;
  uint32_t last = none;
  uint32_t count = 0;
  uint32_t chosen = none;  // In the first field of a oneof: the field that is set.
};

// Those of every message that is open, the outermost first. They are kept between messages to save
// allocations.
struct Stacks {
  std::vector<Piece> pieces;
  std::vector<Slot> slots;
};

// `likely` is tried first, since most writers keep to the order of declaration.
uint32_t find_field(const MessageType& type, uint32_t number, uint32_t likely) {
  if (likely < type.fields.size() && type.fields[likely].number == number) return likely;
  const auto found =
      std::partition_point(type.by_number.begin(), type.by_number.end(),
                           [&](uint32_t position) { return type.fields[position].number < number; });
  return found != type.by_number.end() && type.fields[*found].number == number ? *found : none;
}

class Reader {
 public:
  Reader(const CompiledSchema& schema, Stacks& stacks, Arena& arena)
      : schema_(schema), pieces_(stacks.pieces), slots_(stacks.slots), arena_(arena) {}
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  ~Reader() {
    constexpr size_t most_kept = 16'384;
    if (pieces_.capacity() > most_kept) pieces_ = std::vector<Piece>();
    if (slots_.capacity() > most_kept) slots_ = std::vector<Slot>();
    pieces_.clear();
    slots_.clear();
  }

  Value read_root(const MessageType& type, std::string_view bytes) {
    return read_message(type, only(add_bytes(bytes)), 0);
  }

 private:
  static Slot only(uint32_t piece) { return {piece, piece, 1}; }

  uint32_t add_bits(uint64_t bits) {
    pieces_.emplace_back().bits = bits;
    return static_cast<uint32_t>(pieces_.size() - 1);
  }

  uint32_t add_bytes(std::string_view bytes) {
    Piece& piece = pieces_.emplace_back();
    piece.data = bytes.data();
    piece.size = static_cast<uint32_t>(bytes.size());
    return static_cast<uint32_t>(pieces_.size() - 1);
  }

  void append(Slot& slot, uint32_t piece) {
    (slot.count++ == 0 ? slot.first : pieces_[slot.last].next) = piece;
    slot.last = piece;
  }

  void scan(const MessageType& type, std::string_view bytes, Slot* slots, int depth) {
    Wire wire(bytes, type, wire_items_);
    uint32_t position = none;
    while (!wire.at_end()) {
      const Tag tag = wire.tag();
      position = find_field(type, tag.number, position + 1);
      if (position == none) {
        wire.skip(tag, depth);
        continue;
      }
      const FieldType& field = type.fields[position];
      if (field.oneof != FieldType::no_oneof) {
        const uint32_t replaced = std::exchange(slots[field.oneof].chosen, position);
        if (replaced != none && replaced != position) slots[replaced].count = 0;
      }
      const WireType expected = wire_type_of(field.type);
      if (tag.type == expected) {
        append(slots[position],
               holds_bits(expected) ? add_bits(wire.bits(expected)) : add_bytes(wire.content(tag, depth)));
      } else if (tag.type == WireType::Delimited && field.is_repeated && holds_bits(expected)) {
        for (Wire packed(wire.content(tag, depth), type, wire_items_); !packed.at_end(); wire_items_.spend(1))
          append(slots[position], add_bits(packed.bits(expected)));
      } else {
        // libprotobuf would pass over it, and the field would silently have its default.
        wire.fail(
            concat("field ", in_quotes(field.name), " does not have the type that the schema gives it"));
      }
    }
  }

  // Several `parts` merge into one message.
  std::span<const Field> read_fields(const MessageType& type, Slot parts, int depth) {
    check_depth(depth);
    const size_t count = type.fields.size();
    values_.spend(count);
    shared_text_.spend(type.text_bytes);
    const size_t first_piece = pieces_.size();
    const size_t first_slot = slots_.size();
    slots_.resize(first_slot + count);
    for (uint32_t part = parts.first; parts.count > 0; part = pieces_[part].next, --parts.count)
      scan(type, pieces_[part].bytes(), slots_.data() + first_slot, depth);

    Field* fields = arena_.allocate_array<Field>(count);
    for (size_t i = 0; i < count; ++i)
      fields[i] = {type.fields[i].name, read_field(type, type.fields[i], slots_[first_slot + i], depth)};
    pieces_.resize(first_piece);
    slots_.resize(first_slot);
    return {fields, count};
  }

  Value read_field(const MessageType& owner, const FieldType& field, Slot slot, int depth) {
    if (field.is_repeated) {
      check_depth(depth + 1);
      return field.is_map() ? read_map(*field.message, slot, depth + 1) : read_array(field, slot, depth + 1);
    }
    if (slot.count > 0) return read_one(field, slot, depth);
    if (field.is_required) {
      throw Error(sqlstate::invalid_binary,
                  concat("invalid Protobuf message: required field ", in_quotes(field.name), " of ",
                         in_quotes(owner.name), " is missing"));
    }
    return field.unset;
  }

  Value read_one(const FieldType& field, Slot slot, int depth) {
    if (field.message != nullptr) return read_message(*field.message, slot, depth);
    const Piece& last = pieces_[slot.last];
    if (field.type == Type::String) return Value::string(last.bytes());
    if (field.type == Type::Bytes) return Value::bytes(last.bytes());
    const Value value = scalar_value(field, last.bits, arena_);
    if (value.kind() == Kind::String) shared_text_.spend(value.text().size());
    return value;
  }

  Value read_array(const FieldType& field, Slot slot, int depth) {
    values_.spend(slot.count);
    Value* items = arena_.allocate_array<Value>(slot.count);
    for (uint32_t i = 0, piece = slot.first; i < slot.count; ++i, piece = pieces_[piece].next)
      items[i] = read_one(field, only(piece), depth);
    return Value::array({items, slot.count});
  }

  // Sorted by key, since the wire's order means nothing. Of equal keys the last stays.
  Value read_map(const MessageType& entry_type, Slot slot, int depth) {
    values_.spend(slot.count);
    const std::span<Field> entries(arena_.allocate_array<Field>(slot.count), slot.count);
    const MessageType* value_type = entry_type.fields[1].message;
    uint32_t piece = slot.first;
    for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry, piece = pieces_[piece].next) {
      const std::span<const Field> parts = read_fields(entry_type, only(piece), depth);
      const Value key = parts[0].value;
      entry->name = key.kind() != Kind::Boolean ? key.text() : key.truth() ? "true" : "false";
      const bool is_left_out = value_type != nullptr && parts[1].value.is_null();
      entry->value = is_left_out ? read_message(*value_type, {}, depth) : parts[1].value;
    }
    std::stable_sort(entries.begin(), entries.end(),
                     [](const Field& left, const Field& right) { return left.name < right.name; });
    const auto end = std::unique(entries.begin(), entries.end(), [](const Field& left, const Field& right) {
      return left.name == right.name;
    });
    return Value::record({entries.begin(), end});
  }

  // `depth` is that of the value that holds it.
  Value read_message(const MessageType& type, Slot parts, int depth) {
    // These add no level of their own, and can hold themselves only through an array or a map, which does.
    const bool is_json =
        type.meaning == Meaning::Struct || type.meaning == Meaning::List || type.meaning == Meaning::Dynamic;
    const std::span<const Field> fields = read_fields(type, parts, is_json ? depth : depth + 1);
    if (type.meaning == Meaning::None) return Value::record(fields);
    if (type.meaning == Meaning::Any) return read_any(fields[0].value, fields[1].value, depth);
    if (type.meaning == Meaning::BinaryDecimal) {
      constexpr size_t byte_pairs_per_value = 64;  // Spelling one out takes quadratic time.
      const size_t size = std::min(fields[0].value.text().size(), longest_binary_decimal);
      values_.spend(size * size / byte_pairs_per_value);
    }
    return apply_meaning(type.meaning, fields, arena_);
  }

  Value read_any(Value url, Value bytes, int depth) {
    const MessageType* type = schema_.find_message(url.text().substr(url.text().rfind('/') + 1));
    Field single{"@bytes", bytes};
    std::span<const Field> content(&single, 1);
    if (type != nullptr && type->meaning == Meaning::None) {
      content = read_fields(*type, only(add_bytes(bytes.text())), depth + 1);
    } else if (type != nullptr) {
      single = {"value", read_message(*type, only(add_bytes(bytes.text())), depth + 1)};
    }
    values_.spend(content.size());
    Field* fields = arena_.allocate_array<Field>(content.size() + 1);
    fields[0] = {"@type", url};
    std::copy(content.begin(), content.end(), fields + 1);
    return Value::record({fields, content.size() + 1});
  }

  const CompiledSchema& schema_;
  std::vector<Piece>& pieces_;
  std::vector<Slot>& slots_;
  Arena& arena_;
  Allowance wire_items_;
  Allowance values_;
  // These are shared here, but are copied each time on their way into a column.
  kafka_stream::Allowance shared_text_{max_schema_text_bytes, "bytes of names, symbols and defaults"};
};

}  // namespace

Value read_message(const CompiledSchema& schema, const MessageType& type, std::string_view bytes,
                   Arena& arena) {
  thread_local Stacks stacks;
  return Reader(schema, stacks, arena).read_root(type, bytes);
}

}  // namespace kafka_stream::protobuf
