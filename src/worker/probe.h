#pragma once

#include "pg/server.h"

#include <deque>

#include "worker/process.h"

namespace kafka_stream::worker {

// Finds the streams that should be running when the server starts. A process can see only one database, so a
// short-lived probe visits each in turn. From then on, whoever changes a stream announces it.
class Prober {
 public:
  Prober();

  // Starts the next probe if it can. Returns whether databases remain.
  bool step(TimestampTz now);

 private:
  struct Visit {
    Oid database;
    TimestampTz not_before;
  };

  void finish_visit(TimestampTz now);

  std::deque<Visit> visits_;
  BackgroundWorkerHandle* probe_ = nullptr;  // Of the first visit.
};

}  // namespace kafka_stream::worker
