#include "convert/input_function.h"

#include "convert/override.h"

extern "C" {
#include "utils/array.h"
#include "utils/lsyscache.h"
}

namespace kafka_stream::convert {

Datum InputFunction::read(std::string_view text, const Value& origin, Arena& arena) {
  char* terminated = arena.allocate(text.size() + 1);
  terminated[text.copy(terminated, text.size())] = '\0';
  // A message's text must not mean another value on another server.
  const Override nulls(Array_nulls, true);
  return call_about(origin, [&] {
    if (!OidIsValid(function_.fn_oid)) {
      Oid function = InvalidOid;
      getTypeInputInfo(type_, &function, &parameter_);
      fmgr_info_cxt(function, &function_, context_);
    }
    return InputFunctionCall(&function_, terminated, parameter_, typmod_);
  });
}

}  // namespace kafka_stream::convert
