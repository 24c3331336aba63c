#pragma once

#include "pg/server.h"

#include <string>
#include <vector>

#include "base/stream_spec.h"
#include "load/engine.h"
#include "load/traits.h"

namespace kafka_stream {

// A table or view that rows are written to, as it is in this transaction.
struct TargetTable {
  struct Column {
    std::string name;
    std::string sql;  // The name, quoted.
    Oid type = InvalidOid;
    int32 typmod = -1;
    Oid collation = InvalidOid;
    bool is_varlena = false;
    bool not_null = false;
    bool has_default = false;
    bool dropped = false;
    bool generated = false;
    bool always_identity = false;
  };

  // The column that an option names, also if it has been renamed since.
  size_t column_named(const std::string& wanted, std::string_view option, const StreamSpec& spec) const;

  // Throws if rows and offsets could not be kept together in it.
  void check_fit(Mode mode) const;

  Oid relation = InvalidOid;
  Oid row_type = InvalidOid;
  std::string name;  // Qualified and quoted.
  bool is_view = false;
  Engine engine = Engine::Plain;
  std::vector<Column> columns;  // Indexed as a Row's are.
  Traits traits;
  // If not empty, a condition on `stored` that holds for every row with one of the batch's keys. It spares
  // statements from planning for, and locking, the other partitions.
  std::string scope;
};

// The relation must be locked.
TargetTable describe_target(Oid relation);

// Asks as the current role, which must be connected to SPI.
bool shows_any_row(Oid relation);

// Whether the relation holds no rows that the transaction can see. False if that is not known, as for a view.
bool is_empty(Oid relation);

}  // namespace kafka_stream
