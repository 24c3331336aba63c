#pragma once

#include "pg/server.h"

#include <string>

#include "base/options.h"
#include "load/target.h"

namespace kafka_stream {

// A value of the column that a target is partitioned by, in microseconds since 2000 as a timestamp counts
// them. A date is its midnight.
using PartitionTime = int64;

// From `low` up to but not including `high`.
struct Period {
  PartitionTime low = 0;
  PartitionTime high = 0;

  bool contains(PartitionTime time) const { return low <= time && time < high; }
};

// What the options of a stream with `partition_interval` mean for its target, at this moment. Make and use it
// within with_spec_settings(), as days and months are those of the stream's time zone.
class PartitionScheme {
 public:
  // Throws if an option is wrong, or the target is not partitioned by time.
  PartitionScheme(const TargetTable& target, const Options& options);

  size_t column() const { return column_; }
  PartitionTime time_of(Datum value) const;

  bool is_too_far_ahead(PartitionTime time) const { return time > latest_; }
  // Times before this are older than `retention`.
  PartitionTime oldest_kept() const { return oldest_kept_; }
  PartitionTime now() const { return now_; }

  // Whether period_of() can take it: a period must begin at a time that the server can represent.
  static bool has_period(PartitionTime time);
  Period period_of(PartitionTime time) const;

  // As the column's type spells it.
  std::string text_of(PartitionTime time) const;
  // For the name of a partition that holds this time: 2024_01, 2024_01_31 or 2024_01_31_1800.
  std::string label_of(PartitionTime time) const;

 private:
  void read_interval(const std::string& text);
  void read_limits(const Options& options);
  bool has_whole_days() const;
  bool follows_time_zone() const;
  // Periods are numbered from the start of 2000, by the clock that they follow.
  int64 number_of(PartitionTime time) const;
  PartitionTime clock_at_start(int64 number) const;
  PartitionTime start_of(int64 number) const;

  size_t column_ = 0;
  Oid type_ = InvalidOid;
  // A period's length is one of these.
  int months_ = 0;
  int64 micros_ = 0;
  PartitionTime now_ = 0;
  PartitionTime latest_ = 0;
  PartitionTime oldest_kept_ = INT64_MIN;
};

// Throws if an option is set that means nothing without `partition_interval`, and that is not.
void check_options_need_no_interval(const Options& options);

}  // namespace kafka_stream
