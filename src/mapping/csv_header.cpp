#include "mapping/csv_header.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "mapping/field_matcher.h"

namespace kafka_stream {

void CsvHeader::add_name(std::string_view name) {
  fold_name(name, folded_);
  initials_.set(static_cast<unsigned char>(folded_[0]));
  names_.insert(folded_);
}

void CsvHeader::add_name_at(size_t position, std::string_view name) {
  add_name(name);
  names_by_position_[position].insert(folded_);
}

// If so, it leaves the name in `folded_`.
bool CsvHeader::is_name(const Field& field) {
  if (field.value.is_null()) return false;
  const std::string_view text = trim(field.value.text());
  fold_name(text.substr(0, 2), folded_);
  const bool is_ascii = !folded_.empty() && (folded_[0] & 0x80) == 0;
  if (is_ascii && !initials_.test(static_cast<unsigned char>(folded_[0]))) return false;
  fold_name(text, folded_);
  return names_.contains(folded_);
}

bool CsvHeader::names_any_column(std::span<const Field> line) {
  return std::any_of(line.begin(), line.end(), [&](const Field& field) { return is_name(field); });
}

bool CsvHeader::names_taken_positions(std::span<const Field> line) {
  return std::all_of(names_by_position_.begin(), names_by_position_.end(), [&](const auto& taken) {
    return taken.first < line.size() && is_name(line[taken.first]) && taken.second.contains(folded_);
  });
}

bool CsvHeader::names_the_columns(std::span<const Field> line) {
  if (line.size() < 2) return false;
  // What the fields that no column takes are called does not matter, given enough other evidence.
  if (names_by_position_.size() >= 2 && names_taken_positions(line)) return true;
  if (!std::all_of(line.begin(), line.end(), [&](const Field& field) { return is_name(field); }))
    return false;
  if (names_taken_positions(line)) return true;

  std::unordered_set<std::string> distinct;
  std::vector<std::string_view> found;
  for (const Field& field : line) {
    found.push_back(trim(field.value.text()));
    fold_name(found.back(), folded_);
    if (!distinct.insert(folded_).second) return false;
  }
  throw MisorderedHeader(
      Error(sqlstate::invalid_csv,
            "first CSV line names the columns, but not in the order they are loaded in")
          .with_detail(concat("It names ", in_quotes(join(found, ", ")), "."))
          .with_hint(R"(Set the option "csv_columns" to the names in that order, or "header" if every )"
                     "message starts with them."));
}

}  // namespace kafka_stream
