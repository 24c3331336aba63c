#include "fdw/row_encoder.h"

#include "base/json_output.h"
#include "base/text.h"
#include "format/avro_writer.h"
#include "format/csv_writer.h"
#include "format/json.h"

extern "C" {
#include "utils/timestamp.h"
}

namespace kafka_stream::fdw {
namespace {

void require_nulls(const std::vector<ColumnReader::Column>& columns, RowView row, std::string_view why) {
  for (const ColumnReader::Column& column : columns) {
    if (row.nulls[column.index]) continue;
    const std::string& name = column.target->name;
    throw error_about(name, sqlstate::not_supported, concat("column ", in_quotes(name), " must be left NULL"))
        .with_detail(std::string(why));
  }
}

}  // namespace

kafka::Outgoing RowEncoder::encode(RowView row) {
  arena_.reset();
  require_nulls(unwritable_, row, "It can be read, but it writes no part of a message.");
  headers_.clear();
  for (const HeaderColumn& column : header_columns_) add_headers(column, row);
  const bool deletes = is_tombstone(row);
  const kafka::Outgoing message{.key = key_of(row),
                                .value = deletes ? std::nullopt : value_of(row),
                                .headers = headers_,
                                .partition = partition_of(row),
                                .timestamp_ms = timestamp_of(row)};
  if (!message.value && !message.key) {
    throw Error(sqlstate::null_not_allowed, "a message with no value is a tombstone, and needs a key")
        .with_hint(
            R"(The key comes from the columns in the option "key", or from one with the source @key.)");
  }
  return message;
}

bool RowEncoder::is_tombstone(RowView row) {
  return tombstone_ && !tombstone_->is_null(row) && tombstone_->read(row, arena_).truth();
}

std::optional<std::string_view> RowEncoder::key_of(RowView row) {
  if (const auto whole = whole_key_ ? whole_key_->encode(row, arena_) : std::nullopt) {
    require_nulls(key_fields_, row, "Another column gives the whole key.");
    return whole;
  }
  return composed_key_ ? composed_key_->encode(row, arena_) : std::nullopt;
}

std::optional<std::string_view> RowEncoder::value_of(RowView row) {
  value_.clear();
  if (whole_value_ && !whole_value_->is_null(row)) return whole_value(*whole_value_, row);
  if (fields_.empty()) {
    if (!whole_value_) {
      throw Error(sqlstate::null_not_allowed, "this foreign table can write only tombstones")
          .with_hint("Set its column with the source @tombstone to true.");
    }
    // That enforces NOT NULL.
    whole_value_->read(row, arena_);
    return std::nullopt;
  }
  if (csv_) {
    csv_->append(row, arena_, value_);
  } else if (avro_) {
    append_avro(avro_->root(), record_.build(row, arena_), value_);
  } else {
    append_json(record_.build(row, arena_), value_);
  }
  return value_;
}

std::string_view RowEncoder::whole_value(const ColumnReader& column, RowView row) {
  require_nulls(fields_, row, "Another column gives the whole message.");
  const Value value = column.read(row, arena_);
  const bool is_nested = value.kind() == Kind::Array || value.kind() == Kind::Record;
  if (is_nested) append_json(value, value_);
  const std::string_view text = is_nested ? value_ : scalar_text(value);
  if (!checks_whole_value_) return text;
  const std::string_view json = trim(text);
  if (!json.starts_with('{') && !json.starts_with('[')) {
    throw error_about(column.name(), sqlstate::invalid_json,
                      "a JSON message must be an object or an array of them")
        .with_hint(R"(The format "raw" takes anything.)");
  }
  parse_json_objects(arena_.copy(json), arena_);
  return text;
}

void RowEncoder::add_headers(const HeaderColumn& column, RowView row) {
  Value value = column.reader.read(row, arena_);
  if (value.is_null()) return;
  if (column.name) return headers_.push_back({*column.name, scalar_text(value)});
  if (value.kind() == Kind::Number || value.kind() == Kind::String) value = parse_json(value.text(), arena_);
  if (value.kind() != Kind::Record)
    throw error_about(column.reader.name(), sqlstate::invalid_parameter, "the headers must be a JSON object");
  for (const Field& field : value.fields()) {
    Header& header = headers_.emplace_back(Header{field.name, std::nullopt});
    if (field.value.kind() == Kind::Array || field.value.kind() == Kind::Record) {
      std::string json;
      append_json(field.value, json);
      header.value = arena_.copy(json);
    } else if (!field.value.is_null()) {
      header.value = scalar_text(field.value);
    }
  }
}

std::optional<int32_t> RowEncoder::partition_of(RowView row) {
  if (!partition_ || partition_->is_null(row)) return std::nullopt;
  const std::string_view text = scalar_text(partition_->read(row, arena_));
  if (const std::optional<int32_t> number = parse_integer<int32_t>(text)) return number;
  throw error_about(partition_->name(), sqlstate::out_of_range,
                    concat(in_quotes(text), " is not a partition"));
}

std::optional<int64_t> RowEncoder::timestamp_of(RowView row) const {
  if (!timestamp_ || row.nulls[timestamp_->index]) return std::nullopt;
  const int64_t number = DatumGetInt64(row.values[timestamp_->index]);
  if (timestamp_is_count_) return number;
  if (TIMESTAMP_NOT_FINITE(number))
    throw error_about(timestamp_->target->name, sqlstate::datetime_overflow,
                      "a message's timestamp must be finite");
  constexpr int64_t millis_1970_to_2000 = (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * (USECS_PER_DAY / 1000);
  return number / 1000 - (number % 1000 < 0 ? 1 : 0) + millis_1970_to_2000;
}

}  // namespace kafka_stream::fdw
