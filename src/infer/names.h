#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace kafka_stream {

// Lower-case words with one underscore between them. Empty if there is no word that the database can hold.
std::string snake_case(std::string_view text);

bool is_unicode(std::string_view text);

// As a JSON string, with escapes for the characters that the database's encoding lacks.
std::string quote_for_database(std::string_view text);

// Whether any word of a name is among `words`, which are separated by spaces.
bool has_word(std::string_view name, std::string_view words);
bool ends_with_word(std::string_view name, std::string_view words);

// Hands out column names that are distinct, and that the server takes as they are.
class ColumnNames {
 public:
  explicit ColumnNames(const std::vector<std::string>& taken);

  bool is_free(const std::string& name) const { return !taken_.contains(name); }
  // `wish` is in snake case.
  std::string take(const std::string& wish);

 private:
  std::set<std::string> taken_;
  size_t clashes_ = 0;
};

}  // namespace kafka_stream
