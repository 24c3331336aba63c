#pragma once

#include "pg/server.h"

// A stream's owner may correct and delete its dead letters. Not everyone is given that right, as it is also
// the right to lock the table. The grant has a second use: the server will not drop a role that has it.
namespace kafka_stream::catalog {

void grant_owner_rights(Oid role);

// Takes them away if the role owns no stream any more.
void release_owner_rights(Oid role);

}  // namespace kafka_stream::catalog
