// bytea and uuid.
#include "convert/binary.h"

#include <algorithm>
#include <array>

#include "convert/input_function.h"
#include "convert/unicode.h"

extern "C" {
#include "common/base64.h"
#include "utils/uuid.h"
}

namespace kafka_stream::convert {
namespace {

constexpr auto hex_values = [] {
  std::array<uint8_t, 256> values{};
  values.fill(0xFF);
  for (uint8_t i = 0; i < 16; ++i) {
    values[static_cast<uint8_t>("0123456789abcdef"[i])] = i;
    values[static_cast<uint8_t>("0123456789ABCDEF"[i])] = i;
  }
  return values;
}();

// Writes half as many bytes as `digits` has, and returns whether all were hexadecimal.
bool decode_hex(std::string_view digits, char* bytes) {
  unsigned seen = 0;
  for (size_t i = 0; i + 1 < digits.size(); i += 2) {
    const unsigned high = hex_values[static_cast<uint8_t>(digits[i])];
    const unsigned low = hex_values[static_cast<uint8_t>(digits[i + 1])];
    seen |= high | low;
    *bytes++ = static_cast<char>(high << 4 | low);
  }
  return seen < 16 && digits.size() % 2 == 0;
}

bool decode_uuid(std::string_view text, char* uuid) {
  if (text.size() == size_t{2} * UUID_LEN) return decode_hex(text, uuid);
  return text.size() == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-' &&
         decode_hex(text.substr(0, 8), uuid) && decode_hex(text.substr(9, 4), uuid + 4) &&
         decode_hex(text.substr(14, 4), uuid + 6) && decode_hex(text.substr(19, 4), uuid + 8) &&
         decode_hex(text.substr(24), uuid + 10);
}

class ByteaConverter final : public TypeConverter {
  using TypeConverter::TypeConverter;

  Datum to_datum(const Value& value, Arena& arena) override {
    if (value.kind() == Kind::Bytes) return copy_to_varlena(value.text(), arena);
    if (value.kind() != Kind::String) throw target_.wrong_kind(value);
    const std::string_view text = value.text();
    if (value.storage() == Storage::Uuid) {
      char* varlena = allocate_varlena(UUID_LEN, arena);
      if (decode_uuid(text, varlena + VARHDRSZ)) return PointerGetDatum(varlena);
      throw target_.refuse(sqlstate::invalid_text, value, "it is not the UUID that its schema says it is");
    }
    if (value.logical() == Logical::Bits) return copy_to_varlena(pack_bits(text, 0, arena), arena);
    if (text.starts_with("\\x")) {
      char* varlena = allocate_varlena(text.size() / 2 - 1, arena);
      if (decode_hex(text.substr(2), varlena + VARHDRSZ)) return PointerGetDatum(varlena);
    } else if (value.logical() != Logical::Untyped) {
      if (const auto bytes = decode_base64(text, arena)) return copy_to_varlena(*bytes, arena);
      throw target_.refuse(sqlstate::invalid_text, value, R"(it is neither base64 nor hexadecimal after \x)");
    }
    return input_.read(server_text(text, target_, arena), value, arena);
  }

  InputFunction input_{target_};
};

class UuidConverter final : public TypeConverter {
  using TypeConverter::TypeConverter;

  Datum to_datum(const Value& value, Arena& arena) override {
    if (value.kind() != Kind::String && value.kind() != Kind::Bytes) throw target_.wrong_kind(value);
    if (value.kind() == Kind::Bytes && value.text().size() == UUID_LEN) {
      return PointerGetDatum(arena.copy(value.text()).data());
    }
    const std::string_view text = trim(value.text());
    char* uuid = arena.allocate(UUID_LEN);
    if (decode_uuid(text, uuid)) return PointerGetDatum(uuid);
    return input_.read(server_text(text, target_, arena), value, arena);
  }

  InputFunction input_{target_};
};

}  // namespace

std::optional<std::string_view> decode_base64(std::string_view text, Arena& arena) {
  using Byte = std::conditional_t<(PG_VERSION_NUM >= 180000), uint8, char>;
  // The server's decoder reads on after padding, and drops bytes when it does.
  const size_t padding = text.find('=');
  if (padding != std::string_view::npos && text.substr(padding) != "=" && text.substr(padding) != "==") {
    return std::nullopt;
  }
  const int room = static_cast<int>(text.size() / 4 * 3);
  char* bytes = arena.allocate(room);
  const int size =
      pg_b64_decode(text.data(), static_cast<int>(text.size()), reinterpret_cast<Byte*>(bytes), room);
  if (size < 0) return std::nullopt;
  return std::string_view(bytes, size);
}

std::string_view pack_bits(std::string_view digits, size_t spare, Arena& arena) {
  const size_t size = (digits.size() + spare + 7) / 8;
  auto* bytes = arena.allocate_array<uint8_t>(size);
  std::fill_n(bytes, size, 0);
  for (size_t bit = 0; bit < digits.size(); ++bit) {
    if (digits[digits.size() - 1 - bit] == '1') bytes[size - 1 - bit / 8] |= 1U << bit % 8;
  }
  return {reinterpret_cast<const char*>(bytes), size};
}

ConverterPtr make_bytea(const Target& target) {
  return std::make_unique<ByteaConverter>(target);
}

ConverterPtr make_uuid(const Target& target) {
  return std::make_unique<UuidConverter>(target);
}

}  // namespace kafka_stream::convert
