#pragma once

#include <string>

#include "base/stream_spec.h"
#include "infer/profile.h"

namespace kafka_stream {

struct ColumnType {
  std::string sql;
  TimeUnit unit = TimeUnit::None;
  size_t row_bytes = 0;  // What it takes of a row once all that can move out of line has.
};

// `is_time` if the user has said so.
ColumnType choose_type(const FieldProfile& field, std::string_view column, bool is_time,
                       const StreamSpec& spec);

}  // namespace kafka_stream
