#pragma once

#include <string>

#include "load/partition_layout.h"

// Making and dropping partitions, as the current role. Each is recorded in the catalog and in `events`.
namespace kafka_stream {

// Throws unless the role may make partitions of the target.
void check_may_make_partitions(const TargetTable& target);

// Takes the lock under which partitions are attached, which readers and writers do not notice. Without
// `waits`, returns false if another has it.
bool lock_for_attaching(const TargetTable& target, bool waits);

// Returns false, and makes nothing, if the default partition has rows of that period.
bool make_partition(const std::string& stream, const TargetTable& target, const PartitionScheme& scheme,
                    const PartitionLayout& layout, Period period);

// The caller has the parent's exclusive lock. Throws lock_not_available rather than wait for any other.
void drop_partition(const std::string& stream, const PartitionScheme& scheme, Oid partition, Period period);

}  // namespace kafka_stream
