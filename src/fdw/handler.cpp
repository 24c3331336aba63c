// The wrapper's handler, which gives the server its callbacks.

#include "pg/guard.h"

#include "fdw/modify.h"
#include "fdw/scan.h"

extern "C" {
#include "foreign/fdwapi.h"
}

namespace kafka_stream::fdw {
namespace {

Datum handler(FunctionCallInfo /*call_info*/) {
  FdwRoutine* routine = pg::call([] { return makeNode(FdwRoutine); });
  add_scan_callbacks(*routine);
  add_modify_callbacks(*routine);
  return PointerGetDatum(routine);
}

}  // namespace
}  // namespace kafka_stream::fdw

KAFKA_STREAM_SQL_FUNCTION(kafka_stream_handler, kafka_stream::fdw::handler)
