#pragma once

#include "pg/server.h"

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"

namespace kafka_stream {

// What a target's partitions, or the table behind its view, mean for writing to it.
struct Traits {
  // Why rows and offsets could not be kept together in it, if that is so.
  std::optional<Error> unfitness;
  bool has_foreign_table = false;
  bool has_rules = false;
  // Tables inherit from it, so a key can be stored where its own index does not reach.
  bool has_heirs = false;
  bool has_row_security = false;
  // It would run only after a whole statement, too late for the next row's BEFORE trigger or constraints.
  bool has_after_row_trigger = false;
  // The NOT NULL columns that choose a partition.
  std::set<std::string> required_routing_columns;
  // Something could tell in which order rows of different keys were written.
  bool notices_order = false;
  // Something could tell if a row's earlier version in a batch had never been written.
  bool notices_versions = false;
  bool has_deferrable_constraint = false;
  bool has_initially_deferred_constraint = false;
  // Within one statement, its rows could break and mend a unique constraint without anyone noticing.
  bool has_deferrable_index = false;
};

// The relation must be locked.
Traits traits_of(Oid relation);

// The relation, and its partitions at every level.
std::vector<Oid> with_partitions(Oid relation);

}  // namespace kafka_stream
