#include "convert/extraction.h"

#include <utility>

#include "convert/override.h"
#include "pg/encoding.h"

extern "C" {
#include "pgtime.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/lsyscache.h"
}

namespace kafka_stream::convert {
namespace {

class InUtc {
 public:
  InUtc() : saved_(std::exchange(session_timezone, utc())) {}
  InUtc(const InUtc&) = delete;
  InUtc& operator=(const InUtc&) = delete;
  ~InUtc() { session_timezone = saved_; }

 private:
  static pg_tz* utc() {
    // The one zone that needs no file.
    static pg_tz* const zone = pg::call([] { return pg_tzset("GMT"); });
    return zone;
  }

  pg_tz* saved_;
};

}  // namespace

OutputFunction::OutputFunction(Oid type)
    : function_(pg::call([&] {
        Oid function = InvalidOid;
        bool is_varlena = false;
        getTypeOutputInfo(type, &function, &is_varlena);
        auto* info = static_cast<FmgrInfo*>(palloc(sizeof(FmgrInfo)));
        fmgr_info(function, info);
        return info;
      })) {}

std::string_view OutputFunction::spell(Datum datum, Arena& arena) {
  const Override dates(DateStyle, USE_ISO_DATES);
  const Override intervals(IntervalStyle, INTSTYLE_ISO_8601);
  const Override floats(extra_float_digits, 1);
  const Override bytes(bytea_output, BYTEA_OUTPUT_HEX);
  const InUtc zone;
  return utf8_of(pg::call([&] { return OutputFunctionCall(function_, datum); }), arena);
}

std::string_view utf8_of(std::string_view text, Arena& arena) {
  return pg::server_is_utf8() ? text : arena.copy(pg::from_server(text));
}

}  // namespace kafka_stream::convert
