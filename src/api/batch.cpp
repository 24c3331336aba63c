// The functions through which the writer's statements read a batch. They throw nothing, so need no wrapper.

#include "load/row_feed.h"

extern "C" {

PGDLLEXPORT Datum kafka_stream_batch_rows(PG_FUNCTION_ARGS);
PG_FUNCTION_INFO_V1(kafka_stream_batch_rows);
Datum kafka_stream_batch_rows(PG_FUNCTION_ARGS) {
  return kafka_stream::RowFeed::next_row(fcinfo);
}

PGDLLEXPORT Datum kafka_stream_batch_value(PG_FUNCTION_ARGS);
PG_FUNCTION_INFO_V1(kafka_stream_batch_value);
Datum kafka_stream_batch_value(PG_FUNCTION_ARGS) {
  return kafka_stream::RowFeed::value(fcinfo);
}
}
