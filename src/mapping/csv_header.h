#pragma once

#include <bitset>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>

#include "base/error.h"
#include "base/value.h"

namespace kafka_stream {

// The lines that follow would load into the wrong columns, and so would those of later messages.
struct MisorderedHeader : Error {
  explicit MisorderedHeader(Error error) : Error(std::move(error)) {}
};

// Tells a CSV line that names the columns from a line of values. Names are compared folded.
class CsvHeader {
 public:
  void add_name(std::string_view name);
  // A name that is right for the field at this position, which a column takes. There may be several.
  void add_name_at(size_t position, std::string_view name);

  bool names_any_column(std::span<const Field> line);
  // Whether a line of two or more fields just names the columns. Throws MisorderedHeader if they are not
  // where the columns take them.
  bool names_the_columns(std::span<const Field> line);

 private:
  bool is_name(const Field& field);
  bool names_taken_positions(std::span<const Field> line);

  std::unordered_set<std::string> names_;
  std::map<size_t, std::unordered_set<std::string>> names_by_position_;
  std::bitset<256> initials_;  // Spares most values the lookup.
  std::string folded_;
};

}  // namespace kafka_stream
