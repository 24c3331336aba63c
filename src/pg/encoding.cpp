#include "pg/encoding.h"

#include "pg/guard.h"

#include "base/hex.h"

extern "C" {
#include "catalog/namespace.h"
#include "mb/pg_wchar.h"
#include "utils/memutils.h"
}

namespace kafka_stream::pg {
namespace {

struct Conversion {
  int from = PG_SQL_ASCII;
  int to = PG_SQL_ASCII;
  FmgrInfo function{};
};

Conversion into_server;
Conversion out_of_server;

// SQL_ASCII stores whatever bytes it is given, so it gets UTF-8.
bool needs_conversion() {
  return GetDatabaseEncoding() != PG_UTF8 && GetDatabaseEncoding() != PG_SQL_ASCII;
}

void find_conversion(Conversion& conversion, int from, int to) {
  conversion.from = from;
  conversion.to = to;
  call([&] {
    const Oid function = FindDefaultConversionProc(from, to);
    if (OidIsValid(function)) fmgr_info_cxt(function, &conversion.function, TopMemoryContext);
  });
}

// Appends the longest start of `text` that converts, and returns its length.
size_t convert_prefix(Conversion& conversion, std::string_view text, std::string& converted) {
  const int length = static_cast<int>(text.size());
  if (!needs_conversion() || !OidIsValid(conversion.function.fn_oid)) {
    size_t valid = 0;
    if (needs_conversion()) {
      while (valid < text.size() && text[valid] != '\0' && !IS_HIGHBIT_SET(text[valid])) ++valid;
    } else {
      valid = pg_encoding_verifymbstr(PG_UTF8, text.data(), length);
    }
    converted += text.substr(0, valid);
    return valid;
  }
  std::string buffer(text.size() * MAX_CONVERSION_GROWTH + 1, '\0');
  const Datum consumed = call([&] {
    return FunctionCall6(&conversion.function, Int32GetDatum(conversion.from), Int32GetDatum(conversion.to),
                         PointerGetDatum(text.data()), PointerGetDatum(buffer.data()), Int32GetDatum(length),
                         BoolGetDatum(true));
  });
  converted += buffer.c_str();
  return DatumGetInt32(consumed);
}

std::string convert_lossy(Conversion& conversion, std::string_view text) {
  // Short pieces keep the cost linear when many bytes need escaping.
  constexpr size_t piece = 256;
  std::string converted;
  while (!text.empty()) {
    const size_t length = convert_prefix(conversion, text.substr(0, piece), converted);
    if (length == 0) {
      const auto byte = static_cast<unsigned char>(text.front());
      converted += "\\x";
      append_hex(byte, converted);
    }
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return converted;
}

std::string convert(char* (*function)(const char*, int, int), std::string_view text) {
  if (text.empty()) return {};
  char* result = call([&] { return function(text.data(), static_cast<int>(text.size()), PG_UTF8); });
  if (result == text.data()) return std::string(text);
  std::string converted(result);
  pfree(result);
  return converted;
}

}  // namespace

void prepare_encoding() {
  if (!needs_conversion() || OidIsValid(out_of_server.function.fn_oid)) return;
  find_conversion(into_server, PG_UTF8, GetDatabaseEncoding());
  find_conversion(out_of_server, GetDatabaseEncoding(), PG_UTF8);
}

bool server_is_utf8() {
  return !needs_conversion();
}

std::string to_server(std::string_view utf8) {
  return convert(pg_any_to_server, utf8);
}

std::string from_server(std::string_view text) {
  return convert(pg_server_to_any, text);
}

std::string to_server_lossy(std::string_view utf8) {
  return convert_lossy(into_server, utf8);
}

std::string from_server_lossy(std::string_view text) {
  return convert_lossy(out_of_server, text);
}

}  // namespace kafka_stream::pg
