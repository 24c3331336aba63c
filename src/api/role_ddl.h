#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/nodes.h"
}

// Streams are owned by roles, though the server does not know it. These are given every utility statement.
namespace kafka_stream {

bool is_role_ddl(Node* statement);
void before_role_ddl(Node* statement);
void after_role_ddl(Node* statement);

}  // namespace kafka_stream
