#pragma once

namespace kafka_stream::worker {

// Plain server code, for _PG_init.
void register_launcher();

}  // namespace kafka_stream::worker
