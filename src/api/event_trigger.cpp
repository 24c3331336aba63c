#include "api/event_trigger.h"

#include "base/error.h"
#include "catalog/query.h"
#include "pg/encoding.h"

extern "C" {
#include "commands/event_trigger.h"
}

namespace kafka_stream {

Datum handle_ddl_event(FunctionCallInfo fcinfo, void (*on_drops)(), void (*on_statement)(Node*)) {
  if (!CALLED_AS_EVENT_TRIGGER(fcinfo)) throw Error(sqlstate::not_supported, "this is an event trigger");
  if (!catalog::is_installed()) return 0;
  pg::prepare_encoding();
  const auto* trigger = reinterpret_cast<EventTriggerData*>(fcinfo->context);
  if (std::string_view(trigger->event) == "sql_drop") {
    on_drops();
  } else {
    on_statement(trigger->parsetree);
  }
  return 0;
}

}  // namespace kafka_stream
