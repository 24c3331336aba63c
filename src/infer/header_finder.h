#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/options.h"
#include "base/text.h"
#include "format/csv_reader.h"

namespace kafka_stream {

// The start of a sampled CSV message.
struct CsvText {
  std::string_view content;
  bool is_first;  // Of its partition.
  std::vector<CsvReader::Line> lines{};
};

inline std::string_view text_of(const Field& field) {
  return field.value.is_null() ? std::string_view() : trim(field.value.text());
}

// Tells a header from the rows of sampled messages, whose lines mostly have `width` fields.
class HeaderFinder {
 public:
  using Line = CsvReader::Line;

  HeaderFinder(std::span<const CsvText> texts, size_t width, const Options& options)
      : texts_(texts), width_(width), options_(options) {}

  // Null if there is none.
  const Line* find() const;
  bool could_be_names(const Line& line) const;
  bool is_in_each_message(const Line& header) const;

 private:
  bool is_word(std::string_view text) const;
  bool is_header(const Line& first) const;
  bool could_be_same(const Line& line, const Line& header, const CsvText& text) const;
  bool is_repeated(const Line& first) const;

  std::span<const CsvText> texts_;
  size_t width_;
  const Options& options_;
};

}  // namespace kafka_stream
