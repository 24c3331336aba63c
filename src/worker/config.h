#pragma once

// The server's kafka_stream.* parameters.
namespace kafka_stream::config {

inline constexpr int most_workers = 64;

extern bool enabled;
extern int max_workers;
extern int worker_memory_kb;

// Plain server code, for _PG_init.
void define();

}  // namespace kafka_stream::config
