// The functions through which the writer's statements read a batch. They throw nothing, so need no wrapper.

#include "load/row_feed.h"

#define BATCH_FUNCTION(symbol, implementation)            \
  extern "C" {                                            \
  PGDLLEXPORT Datum symbol(PG_FUNCTION_ARGS);             \
  PG_FUNCTION_INFO_V1(symbol);                            \
  Datum symbol(PG_FUNCTION_ARGS) {                        \
    return kafka_stream::RowFeed::implementation(fcinfo); \
  }                                                       \
  }

BATCH_FUNCTION(kafka_stream_batch_rows, next_row)
BATCH_FUNCTION(kafka_stream_batch_value, value)
BATCH_FUNCTION(kafka_stream_batch_field, field)
BATCH_FUNCTION(kafka_stream_batch_has, has)
