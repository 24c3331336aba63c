#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/nodes.h"
}

namespace kafka_stream {

// The body of an event trigger function: `on_drops` for sql_drop, and `on_statement` for any other event.
// Neither is called once the extension itself is gone.
Datum handle_ddl_event(FunctionCallInfo fcinfo, void (*on_drops)(), void (*on_statement)(Node*));

}  // namespace kafka_stream
