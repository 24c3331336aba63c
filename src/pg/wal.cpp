#include "pg/wal.h"

#include "pg/server.h"

extern "C" {
#include "access/xlog.h"
}

namespace kafka_stream::pg {

void send_wal_ahead() {
  // The default of wal_writer_flush_after.
  constexpr XLogRecPtr worth_a_flush = XLogRecPtr{1} << 20;
  static XLogRecPtr sent_to = 0;
  if (XactLastRecEnd < sent_to + worth_a_flush) return;
  sent_to = XactLastRecEnd;
  XLogSetAsyncXactLSN(sent_to);
}

}  // namespace kafka_stream::pg
