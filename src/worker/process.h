#pragma once

#include "pg/server.h"

#include <functional>
#include <string>

extern "C" {
#include "postmaster/bgworker.h"
}

// What the launcher, the probes and the workers have in common as background processes.
namespace kafka_stream::worker {

BackgroundWorker describe_process(const char* type, const char* function, Datum argument);

// Returns false if max_worker_processes leaves no room. The caller's latch is set when the process has
// exited. With no `handle`, this cannot raise an error.
bool start_process(BackgroundWorker process, BackgroundWorkerHandle** handle = nullptr);

// Installs the signal handlers, then runs `main` as an entry point. An error ends the process.
void run_process(void (*main)(Datum), Datum argument);

void reload_config_if_asked();
void set_session_setting(const char* name, const std::string& value);

}  // namespace kafka_stream::worker

#define KAFKA_STREAM_PROCESS(symbol, main)               \
  extern "C" PGDLLEXPORT void symbol(Datum argument) {   \
    kafka_stream::worker::run_process((main), argument); \
  }
