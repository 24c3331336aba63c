#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/value.h"

namespace kafka_stream {

enum class OnError { DeadLetter, Stop };
enum class OnDataLoss { Stop, Skip };
enum class OnTombstone { Skip, Delete };
enum class Envelope { None, Debezium };
enum class OnTruncate { Error, Skip, Apply };
enum class OnNewField { Ignore, Reject, AddColumn };
enum class DateOrder { Dmy, Mdy };
enum class InvalidText { Reject, Strip, Replace };
enum class KeyFormat { Json, Csv, Text, Raw, Int, Long, Avro, Protobuf };  // Those made of text come first.

struct PartitionRange {
  int32_t first;
  int32_t last;

  bool operator==(const PartitionRange&) const = default;
};

// A stream's options with their defaults. The table in options.cpp declares their names and limits.
struct Options {
  int workers = 1;
  std::vector<PartitionRange> partitions;  // Empty for all.
  std::optional<std::string> consumer_group;
  size_t batch_rows = 50'000;
  size_t batch_bytes = size_t{16} << 20;
  std::chrono::milliseconds batch_timeout{2000};
  std::chrono::milliseconds batch_interval{20};
  OnError on_error = OnError::DeadLetter;
  int64_t max_consecutive_errors = 1000;
  OnDataLoss on_data_loss = OnDataLoss::Stop;
  std::map<std::string, std::string> kafka;

  std::string encoding;                 // As iconv names it; empty for UTF-8.
  std::optional<KeyFormat> key_format;  // None for JSON if it is an object, and otherwise text.

  bool unwrap = true;
  std::optional<std::string> avro_schema;

  char delimiter = ',';
  char quote = '"';
  std::string null;
  bool header = false;
  std::vector<std::string> csv_columns;
  size_t skip_lines = 0;
  bool skip_title = false;
  char decimal_separator = '.';

  bool allow_missing_fields = true;
  bool null_as_default = false;
  std::optional<std::string> timezone;  // None to keep the session's.
  std::optional<DateOrder> date_order;
  InvalidText invalid_text = InvalidText::Reject;
  std::optional<std::string> filter;

  std::vector<std::string> key;  // Empty for the primary key.
  bool keep_on_null = false;
  std::optional<std::string> version_column;
  OnTombstone on_tombstone = OnTombstone::Skip;
  std::vector<std::string> then;

  Envelope envelope = Envelope::None;
  OnTruncate on_truncate = OnTruncate::Error;
  std::string toast_placeholder = "__debezium_unavailable_value";

  bool deletes() const { return on_tombstone == OnTombstone::Delete || envelope != Envelope::None; }
  std::vector<std::string> samples;
  OnNewField on_new_field = OnNewField::Ignore;
  int64_t max_new_columns = 100;

  // The lengths of time are as the server's type interval spells them.
  std::optional<std::string> time_column;
  std::optional<std::string> partition_interval;
  std::string max_future = "1 year";
  int64_t max_partitions = 2000;
  std::optional<std::string> retention;

  bool reads_partition(int32_t partition) const;
};

// From a JSON object or null. A null member leaves that option at its default.
Options parse_options(const Value& object);
void check_option_names(const Value& object);

}  // namespace kafka_stream
