#include "fdw/key_encoder.h"

#include <algorithm>

#include "base/json_output.h"
#include "base/text.h"
#include "format/csv_writer.h"

namespace kafka_stream::fdw {

KeyEncoder::KeyEncoder(const std::vector<ColumnReader::Column>& columns, bool is_record,
                       const Options& options)
    : options_(options),
      format_(options.key_format.value_or(is_record ? KeyFormat::Json : KeyFormat::Text)),
      columns_(columns) {
  if (!is_record) {
    only_ = ColumnReader::of_bytes(columns.front());
    // Such a column is read as the key's very bytes, whatever their format.
    if (only_->shape().type == ValueShape::Type::Bytes && columns.front().target->has_source(Origin::Key))
      format_ = KeyFormat::Raw;
  }
  if (format_ >= KeyFormat::Avro) {
    throw Error(sqlstate::not_supported, "cannot write keys in Avro or Protobuf")
        .with_hint(
            R"(Remove the option "key_format", or give the key's bytes in a bytea column with source @key.)");
  }
  if (format_ == KeyFormat::Csv) {
    only_.reset();
    for (const ColumnReader::Column& column : columns)
      record_.add(Path{{PathStep::Kind::Name, column.target->name}}, {column, Notation::Text});
  } else if (format_ != KeyFormat::Json) {
    if (is_record) {
      throw Error(sqlstate::invalid_parameter, R"(a key that has fields needs the "key_format" json or csv)");
    }
  } else if (is_record) {
    for (const ColumnReader::Column& column : columns)
      record_.add(path_of(*column.target), {column, Notation::Json});
    record_.refuse_if_wrapper(options);
  } else {
    only_.emplace(columns.front(), Notation::Json);
  }
}

std::optional<std::string_view> KeyEncoder::encode(RowView row, Arena& arena) {
  const Value key = only_ ? only_->read(row, arena) : record_.build(row, arena);
  if (std::all_of(columns_.begin(), columns_.end(),
                  [&](const auto& column) { return row.nulls[column.index]; }))
    return std::nullopt;
  bytes_.clear();
  switch (format_) {
    case KeyFormat::Json: append_json(key, bytes_); break;
    case KeyFormat::Csv: append_csv(key.fields(), options_, bytes_); break;
    case KeyFormat::Int:
    case KeyFormat::Long: append_integer(key); break;
    default: return scalar_text(key);
  }
  return bytes_;
}

void KeyEncoder::append_integer(const Value& number) {
  const int bits = format_ == KeyFormat::Int ? 32 : 64;
  const std::optional<int64_t> integer = parse_integer<int64_t>(scalar_text(number));
  if (!integer || (bits == 32 && *integer != static_cast<int32_t>(*integer))) {
    throw error_about(columns_.front().target->name, sqlstate::out_of_range,
                      concat("key ", in_quotes(scalar_text(number)), " is not an integer of ", bits, " bits"))
        .with_hint(R"(Check the option "key_format".)");
  }
  for (int shift = bits - 8; shift >= 0; shift -= 8) bytes_ += static_cast<char>(*integer >> shift);
}

}  // namespace kafka_stream::fdw
