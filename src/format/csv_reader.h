#pragma once

#include <csv.h>

#include <exception>
#include <span>
#include <string_view>
#include <vector>

#include "base/arena.h"
#include "base/options.h"
#include "base/value.h"

namespace kafka_stream {

// Splits text into lines of nameless fields, with libcsv. Empty lines are left out.
class CsvReader {
 public:
  struct Line {
    // Those that are neither null nor blank.
    size_t filled_fields() const;

    std::span<Field> fields;
    const char* start;
  };

  struct Result {
    std::span<const Line> lines;  // Those before any fault. They last until the next read.
    const char* misplaced_quote = nullptr;
    const char* unclosed_quote = nullptr;
  };

  // Only the quote and the null marker come from `options`, which must outlive the reader.
  CsvReader(const Options& options, char delimiter);
  ~CsvReader() { csv_free(&parser_); }
  CsvReader(const CsvReader&) = delete;
  CsvReader& operator=(const CsvReader&) = delete;

  // Fields point into `text` or `arena`.
  Result read(std::string_view text, Arena& arena);

 private:
  void start_parser();
  bool read_plain_line(std::string_view text);
  void add_field(std::string_view content);
  void end_line();
  template <typename Step>
  static void from_libcsv(void* reader, Step step) noexcept;

  const Options& options_;
  char delimiter_;
  csv_parser parser_{};
  std::vector<Field> fields_;
  std::vector<Line> lines_;

  // libcsv does not say whether a field was quoted, or where it was, so this follows it through the text.
  std::string_view unread_;
  const char* line_start_ = nullptr;
  Arena* arena_ = nullptr;
  size_t bytes_left_ = 0;
  std::exception_ptr failure_;
};

}  // namespace kafka_stream
