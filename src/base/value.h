#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace kafka_stream {

enum class Kind : uint8_t {
  Null,
  Boolean,
  Number,  // Exact text in JSON's number grammar.
  String,  // Meant to be UTF-8, but unchecked: it may hold U+0000 and invalid sequences.
  Bytes,
  Array,
  Record,  // Named fields in message order; a name may repeat.
};

// What the format knows about a value beyond its kind.
enum class Logical : uint8_t {
  None,
  Untyped,         // A String from a format that has only text, such as CSV: it may spell any type.
  Instant,         // A Number of `unit`s since 1970 UTC.
  LocalTimestamp,  // A Number of `unit`s since 1970 in no zone; a date if the unit is days.
  TimeOfDay,       // A Number of `unit`s since midnight.
  Duration,        // A Number of `unit`s.
  Bits,            // A String of 0s and 1s, the most significant first.
  Typed,           // A Record that had one of Kafka Connect's schemas.
  Unavailable,     // A Null in place of a value that the message's producer did not have.
};

enum class TimeUnit : uint8_t { None, Days, Seconds, Millis, Micros, Nanos };

// How a binary format stored a value, where a column's type may care.
enum class Storage : uint8_t {
  Unknown,
  Int32,          // A Number that may be an IPv4 address.
  Float32,        // A Number with only the digits that tell it from other floats.
  Fixed,          // Bytes that may be an address, or a little-endian integer in two's complement.
  UnsignedFixed,  // The same, with no sign.
  Uuid,           // A String that stands for 16 bytes.
};

struct Field;

// A decoded value of any format. It points into an arena or into its message, and owns nothing.
// An absent field has no Value at all.
class Value {
 public:
  Value() = default;

  static Value boolean(bool truth) { return {Kind::Boolean, nullptr, truth ? 1U : 0U}; }
  static Value number(std::string_view text) { return {Kind::Number, text.data(), text.size()}; }
  static Value string(std::string_view text) { return {Kind::String, text.data(), text.size()}; }
  static Value untyped(std::string_view text) { return string(text).as(Logical::Untyped); }
  static Value bytes(std::string_view data) { return {Kind::Bytes, data.data(), data.size()}; }
  static Value array(std::span<const Value> items) { return {Kind::Array, items.data(), items.size()}; }
  static Value record(std::span<const Field> fields);

  Value as(Logical logical, TimeUnit unit = TimeUnit::None) const {
    return with(logical_shift, logical).with(unit_shift, unit);
  }
  Value stored_as(Storage storage) const { return with(storage_shift, storage); }

  Kind kind() const { return part<Kind>(kind_shift); }
  Logical logical() const { return part<Logical>(logical_shift); }
  TimeUnit unit() const { return part<TimeUnit>(unit_shift); }
  Storage storage() const { return part<Storage>(storage_shift); }
  bool is_null() const { return kind() == Kind::Null; }

  // Each of these is for its own kinds only; text() is for Number, String and Bytes.
  bool truth() const { return size() != 0; }
  std::string_view text() const { return {static_cast<const char*>(data_), size()}; }
  std::span<const Value> items() const { return {static_cast<const Value*>(data_), size()}; }
  std::span<const Field> fields() const;

 private:
  static constexpr int kind_shift = 32;
  static constexpr int logical_shift = 40;
  static constexpr int unit_shift = 48;
  static constexpr int storage_shift = 56;

  Value(Kind kind, const void* data, size_t size)
      : data_(data), traits_(static_cast<uint32_t>(size) | static_cast<uint64_t>(kind) << kind_shift) {}

  uint32_t size() const { return static_cast<uint32_t>(traits_); }

  template <typename Part>
  Part part(int shift) const {
    return static_cast<Part>(traits_ >> shift & UINT8_MAX);
  }

  template <typename Part>
  Value with(int shift, Part part) const {
    Value changed = *this;
    changed.traits_ = (traits_ & ~(uint64_t{UINT8_MAX} << shift)) | static_cast<uint64_t>(part) << shift;
    return changed;
  }

  const void* data_ = nullptr;
  // The size and four enums. As members they would be stored bytewise and then loaded whole, which stalls the
  // processor for every value.
  uint64_t traits_ = 0;
};

struct Field {
  // Member by member: a copy of the whole would pass through the stack, and stall as a Value's bytes would.
  static void append(std::vector<Field>& fields, std::string_view name, Value value) {
    Field& field = fields.emplace_back();
    field.name = name;
    field.value = value;
  }

  std::string_view name;
  Value value;
};

inline Value Value::record(std::span<const Field> fields) {
  return {Kind::Record, fields.data(), fields.size()};
}

inline std::span<const Field> Value::fields() const {
  return {static_cast<const Field*>(data_), size()};
}

}  // namespace kafka_stream
