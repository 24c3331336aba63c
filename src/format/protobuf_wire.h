#pragma once

#include <google/protobuf/io/coded_stream.h>

#include <cstdint>
#include <string_view>

#include "base/error.h"
#include "base/message.h"
#include "base/text.h"
#include "format/protobuf_schema.h"

namespace kafka_stream::protobuf {

enum class WireType : uint8_t { Varint, Fixed64, Delimited, GroupStart, GroupEnd, Fixed32 };

inline WireType wire_type_of(Type type) {
  switch (type) {
    case Type::Double:
    case Type::Fixed64:
    case Type::Sfixed64: return WireType::Fixed64;
    case Type::Float:
    case Type::Fixed32:
    case Type::Sfixed32: return WireType::Fixed32;
    case Type::String:
    case Type::Bytes:
    case Type::Message: return WireType::Delimited;
    case Type::Group: return WireType::GroupStart;
    default: return WireType::Varint;
  }
}

inline bool holds_bits(WireType type) {
  return type == WireType::Varint || type == WireType::Fixed64 || type == WireType::Fixed32;
}

// Bounds the work on one message, which nothing can interrupt.
class Allowance {
 public:
  void spend(size_t count) {
    if ((spent_ += count) <= max_json_values) return;
    throw Error(sqlstate::limit_exceeded,
                concat("Protobuf message has more than ", max_json_values, " values"))
        .with_hint("Send its records in several messages.");
  }

 private:
  size_t spent_ = 0;
};

inline void check_depth(int depth) {
  if (depth <= max_nesting_depth) return;
  throw Error(sqlstate::limit_exceeded,
              concat("Protobuf message is nested more than ", max_nesting_depth, " levels deep"));
}

struct Tag {
  uint32_t number;
  WireType type;
};

// The bytes of one message, or of one packed field of it.
class Wire {
 public:
  Wire(std::string_view bytes, const MessageType& owner, Allowance& tags)
      : bytes_(bytes),
        owner_(owner),
        tags_(tags),
        input_(reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int>(bytes.size())) {}

  bool at_end() const { return position() == bytes_.size(); }

  Tag tag() {
    tags_.spend(1);
    const uint64_t tag = bits(WireType::Varint);
    const auto type = static_cast<WireType>(tag & 7);
    if (tag > UINT32_MAX || tag >> 3 == 0 || type > WireType::Fixed32) fail("a field's tag is invalid");
    return {static_cast<uint32_t>(tag >> 3), type};
  }

  uint64_t bits(WireType type) {
    uint64_t wide = 0;
    uint32_t narrow = 0;
    const bool is_read = type == WireType::Varint    ? input_.ReadVarint64(&wide)
                         : type == WireType::Fixed64 ? input_.ReadLittleEndian64(&wide)
                                                     : input_.ReadLittleEndian32(&narrow);
    if (!is_read) fail("a number is cut short or too long");
    return wide | narrow;
  }

  // For a tag that holds no bits: the bytes that it delimits, or those inside its group.
  std::string_view content(Tag tag, int depth) {
    if (tag.type == WireType::GroupEnd) fail("a group ends that did not begin");
    if (tag.type == WireType::GroupStart) return group(tag.number, depth + 1);
    const uint64_t size = bits(WireType::Varint);
    const size_t start = position();
    if (size > bytes_.size() - start || !input_.Skip(static_cast<int>(size)))
      fail(concat("field ", tag.number, " is cut short"));
    return bytes_.substr(start, size);
  }

  void skip(Tag tag, int depth) {
    if (holds_bits(tag.type)) {
      bits(tag.type);
    } else {
      content(tag, depth);
    }
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(sqlstate::invalid_binary, concat("invalid Protobuf message: ", cause))
        .with_detail(concat("It was read as ", in_quotes(owner_.name), "."));
  }

 private:
  size_t position() const { return static_cast<size_t>(input_.CurrentPosition()); }

  std::string_view group(uint32_t number, int depth) {
    check_depth(depth);
    const size_t start = position();
    while (!at_end()) {
      const size_t end = position();
      const Tag inner = tag();
      if (inner.type == WireType::GroupEnd && inner.number == number)
        return bytes_.substr(start, end - start);
      skip(inner, depth);
    }
    fail(concat("group ", number, " is cut short"));
  }

  std::string_view bytes_;
  const MessageType& owner_;
  Allowance& tags_;
  google::protobuf::io::CodedInputStream input_;
};

}  // namespace kafka_stream::protobuf
