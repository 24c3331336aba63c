#pragma once

namespace kafka_stream {

// Dropping, renaming, moving and copying a database need it free of workers. Plain server code, for _PG_init.
void install_database_hook();

}  // namespace kafka_stream
