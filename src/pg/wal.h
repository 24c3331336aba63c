#pragma once

namespace kafka_stream::pg {

// Once this transaction has logged enough since the last time, asks the WAL writer to write and flush it. The
// commit still waits for the disk, but finds little left to do. This is plain server code, and cheap.
void send_wal_ahead();

}  // namespace kafka_stream::pg
