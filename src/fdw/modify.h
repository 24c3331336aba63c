#pragma once

struct FdwRoutine;

namespace kafka_stream::fdw {

// INSERT and COPY FROM. With no callbacks for UPDATE and DELETE, the server refuses those.
void add_modify_callbacks(FdwRoutine& routine);

}  // namespace kafka_stream::fdw
