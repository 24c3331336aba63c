#pragma once

struct FdwRoutine;

namespace kafka_stream::fdw {

void add_scan_callbacks(FdwRoutine& routine);

}  // namespace kafka_stream::fdw
