// kafka_stream_pause, _stop, _start, _resume and _skip.

#include "api/definition.h"
#include "base/text.h"
#include "catalog/offsets.h"
#include "pg/function_call.h"

namespace kafka_stream {
namespace {

using catalog::Failure;
using catalog::Wanted;

catalog::Stream lock_named_stream(FunctionCallInfo fcinfo) {
  return catalog::lock_own_stream(pg::Arguments(fcinfo).required<std::string>(0, "name"));
}

template <Wanted wanted>
Datum set_state(FunctionCallInfo fcinfo) {
  const catalog::Stream stream = lock_named_stream(fcinfo);
  if (wanted == Wanted::Running && !OidIsValid(stream.target)) {
    const Failure failure = catalog::target_dropped();
    throw Error(failure.error).with_hint(failure.advice);
  }
  // A new revision also ends the wait after a crash loop.
  const catalog::Control control = catalog::read_control(stream.name);
  if (control.wanted != wanted || control.unfinished_starts > 1) change_state(stream, wanted);
  return 0;
}

Datum skip(FunctionCallInfo fcinfo) {
  const catalog::Stream stream = lock_named_stream(fcinfo);
  const catalog::Control control = catalog::read_control(stream.name);
  if (control.wanted != Wanted::Failed || !control.failure) {
    throw Error(sqlstate::wrong_state, concat("stream ", in_quotes(stream.name), " has not failed"))
        .with_detail(concat("It is ", name_of(control.wanted), ", so there is nothing to skip."));
  }
  switch (control.failure->kind) {
    case Failure::Kind::Message: change_state(stream, Wanted::Running, control.failure); break;
    case Failure::Kind::DataLoss:
      catalog::allow_losses(stream.name);
      change_state(stream, Wanted::Running);
      break;
    case Failure::Kind::Target:
      throw Error(sqlstate::wrong_state, concat("no message is holding up stream ", in_quotes(stream.name)))
          .with_detail(control.failure->error.describe())
          .with_hint(control.failure->advice);
  }
  return 0;
}

}  // namespace
}  // namespace kafka_stream

using kafka_stream::catalog::Wanted;

KAFKA_STREAM_SQL_FUNCTION(kafka_stream_pause, kafka_stream::set_state<Wanted::Paused>)
KAFKA_STREAM_SQL_FUNCTION(kafka_stream_stop, kafka_stream::set_state<Wanted::Stopped>)
KAFKA_STREAM_SQL_FUNCTION(kafka_stream_start, kafka_stream::set_state<Wanted::Running>)
KAFKA_STREAM_SQL_FUNCTION(kafka_stream_skip, kafka_stream::skip)
