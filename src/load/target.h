#pragma once

#include "pg/server.h"

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/stream_spec.h"

namespace kafka_stream {

// A table or view that rows are written to, as it is in this transaction.
struct TargetTable {
  struct Column {
    std::string name;
    Oid type = InvalidOid;
    int32 typmod = -1;
    Oid collation = InvalidOid;
    bool dropped = false;
    bool generated = false;
  };

  Oid relation = InvalidOid;
  Oid row_type = InvalidOid;
  std::string name;  // Qualified and quoted.
  bool is_view = false;
  std::vector<Column> columns;  // Indexed as a Row's are.
};

// The relation must be locked.
TargetTable describe_target(Oid relation);

// Why rows and offsets could not be kept together in this relation, if that is so. It must be locked.
std::optional<Error> find_unfitness(Oid relation, Mode mode);

// Whether the relation holds no rows that the transaction can see. For a view this is not known, so false.
bool is_empty(Oid relation);

}  // namespace kafka_stream
