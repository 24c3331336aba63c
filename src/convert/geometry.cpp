#include "convert/geometry.h"

#include "base/members.h"
#include "convert/binary.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_type_d.h"
#include "utils/builtins.h"
}

namespace kafka_stream::convert {
namespace {

constexpr size_t wkb_header_size = 5;  // The byte order, and then the type in four bytes.
constexpr char has_srid_flag = 0x20;

// PostGIS's extended form, which Debezium sends as it is for PostgreSQL but not for other sources.
std::string with_srid(std::string wkb, uint32_t srid) {
  const bool is_little_endian = wkb.front() != 0;
  char& flags = wkb[is_little_endian ? wkb_header_size - 1 : 1];
  if ((flags & has_srid_flag) != 0) return wkb;
  flags |= has_srid_flag;
  for (size_t i = 0; i < sizeof srid; ++i) {
    wkb.insert(wkb_header_size + (is_little_endian ? i : 0), 1, static_cast<char>(srid >> 8 * i));
  }
  return wkb;
}

}  // namespace

std::optional<std::string> spell_geometry(const Value& record, const Target& target, Arena& arena) {
  if (find_member(record, "wkb") == nullptr) return std::nullopt;
  if (target.type == POINTOID) {
    const Value x = member(record, "x");
    const Value y = member(record, "y");
    if (x.kind() != Kind::Number || y.kind() != Kind::Number) return std::nullopt;
    return concat('(', x.text(), ',', y.text(), ')');
  }
  const Value given = member(record, "wkb");
  const auto bytes =
      given.kind() == Kind::Bytes ? given.text() : decode_base64(member_text(record, "wkb"), arena);
  if (target.type < FirstNormalObjectId || !bytes || bytes->size() < wkb_header_size) return std::nullopt;
  const Value srid = member(record, "srid");
  const auto number = srid.kind() == Kind::Number ? parse_integer<uint32_t>(srid.text()) : std::nullopt;
  const std::string wkb = number ? with_srid(std::string(*bytes), *number) : std::string(*bytes);
  std::string hex(2 * wkb.size(), '\0');
  hex_encode(wkb.data(), wkb.size(), hex.data());
  return hex;
}

}  // namespace kafka_stream::convert
