#pragma once

#include <string>

#include "format/csv_reader.h"
#include "format/decoder.h"

namespace kafka_stream {

// Lines by the rules of COPY's CSV format.
class CsvDecoder final : public Decoder {
 public:
  CsvDecoder(const Options& options, CsvLayout layout);

 private:
  using Line = CsvReader::Line;

  std::span<const Value> read_records(const Message& message, std::string_view bytes, Arena& arena) override;

  bool names_the_fields(const Line& line) const;
  std::span<const Line> skip_title(std::span<const Line> lines) const;
  std::span<const Field> take_header(std::span<const Line>& lines) const;
  void name_fields(std::span<Field> fields, std::span<const Field> header, Arena& arena) const;
  bool fits(size_t field_count, std::span<const Field> header) const;

  size_t line_number(const char* position) const;
  std::string delimiter_hint() const;
  Error bad_quoting(const CsvReader::Result& result) const;
  Error wrong_field_count(const Line& line, std::span<const Line> lines, std::span<const Field> header) const;

  const Options& options_;
  CsvLayout layout_;
  CsvReader reader_;
  std::string_view message_;
  std::string_view table_;  // The message, less the lines that are skipped.
};

}  // namespace kafka_stream
