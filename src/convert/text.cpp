// The character types.
#include "convert/unicode.h"

#include <algorithm>

extern "C" {
#include "catalog/pg_type_d.h"
#include "mb/pg_wchar.h"
}

namespace kafka_stream::convert {
namespace {

constexpr std::string_view too_long = "22001";

class TextConverter final : public TypeConverter {
  using TypeConverter::TypeConverter;

  Datum to_datum(const Value& value, Arena& arena) override {
    std::string_view text = server_spelling(value, target_, arena);
    const int limit = target_.typmod - static_cast<int>(VARHDRSZ);
    const int bytes = static_cast<int>(text.size());
    const bool pads = target_.type == BPCHAROID;
    if (limit < 0 || (!pads && bytes <= limit)) return copy_to_varlena(text, arena);

    const int characters = pg_mbstrlen_with_len(text.data(), bytes);
    if (characters > limit) {
      // As in INSERT, only spaces may be dropped from the end.
      const size_t kept = pg_mbcharcliplen(text.data(), bytes, limit);
      if (text.find_first_not_of(' ', kept) != std::string_view::npos) {
        throw target_.refuse(too_long, value, concat("it is too long, at ", characters, " characters"));
      }
      text = text.substr(0, kept);
    }
    const size_t padding = pads ? std::max(limit - characters, 0) : 0;
    char* varlena = allocate_varlena(text.size() + padding, arena);
    std::fill_n(std::copy(text.begin(), text.end(), varlena + VARHDRSZ), padding, ' ');
    return PointerGetDatum(varlena);
  }
};

// name and "char", whose input functions cut long text short without a word.
class NameConverter final : public TypeConverter {
  using TypeConverter::TypeConverter;

  Datum to_datum(const Value& value, Arena& arena) override {
    const std::string_view text = server_spelling(value, target_, arena);
    if (text.size() > (target_.type == CHAROID ? 1 : NAMEDATALEN - 1)) {
      throw target_.refuse(too_long, value, concat("it is too long, at ", text.size(), " bytes"));
    }
    if (target_.type == CHAROID) return CharGetDatum(text.empty() ? '\0' : text.front());
    char* name = arena.allocate(NAMEDATALEN);
    std::fill(std::copy(text.begin(), text.end(), name), name + NAMEDATALEN, '\0');
    return PointerGetDatum(name);
  }
};

}  // namespace

ConverterPtr make_text(const Target& target) {
  return std::make_unique<TextConverter>(target);
}

ConverterPtr make_name(const Target& target) {
  return std::make_unique<NameConverter>(target);
}

}  // namespace kafka_stream::convert
