#include "infer/header_finder.h"

#include "pg/guard.h"

#include <algorithm>
#include <set>

#include "infer/names.h"
#include "infer/spelling.h"

namespace kafka_stream {
namespace {

using Line = CsvReader::Line;

constexpr std::string_view usual_names =
    "id name city country email code type status title description address state label key value category "
    "region user text message comment date time zip phone";

// What people and programs write where a number is missing.
constexpr std::string_view placeholders =
    "n/a #n/a n.a. na nan null (null) <null> nil none \\n ? unknown undefined missing error err inf -inf "
    "infinity -infinity";

bool is_same(const Line& left, const Line& right) {
  return std::equal(left.fields.begin(), left.fields.end(), right.fields.begin(), right.fields.end(),
                    [](const Field& one, const Field& other) { return text_of(one) == text_of(other); });
}

bool is_placeholder(std::string_view text) {
  static const std::vector<std::string_view> known = split(placeholders, ' ');
  return std::find(known.begin(), known.end(), lower_ascii(text)) != known.end();
}

}  // namespace

bool HeaderFinder::is_word(std::string_view text) const {
  const Datatype type = datatype_of(Value::untyped(text), options_);
  return (type == Datatype::Text || type == Datatype::Double) &&
         text.find_first_not_of("0123456789+-.,:/() ") != std::string_view::npos;
}

// A data frame's index has no name.
bool HeaderFinder::could_be_names(const Line& line) const {
  return line.fields.size() == width_ && line.filled_fields() + 1 >= width_ &&
         std::all_of(line.fields.begin(), line.fields.end(),
                     [&](const Field& field) { return text_of(field).empty() || is_word(text_of(field)); });
}

// Words stand above values that are not words, or else are those that columns are usually called.
bool HeaderFinder::is_header(const Line& first) const {
  if (!could_be_names(first)) return false;
  std::vector<const Line*> rows;
  for (const CsvText& text : texts_) {
    for (const Line& line : text.lines) {
      if (line.fields.size() == width_ && !could_be_same(line, first, text)) rows.push_back(&line);
    }
  }
  size_t usual = 0;
  bool heads_values = false;
  bool stands_alone = true;
  for (size_t i = 0; i < width_; ++i) {
    pg::check_for_interrupts();
    const std::string_view name = text_of(first.fields[i]);
    if (name.empty()) continue;
    usual += ends_with_word(snake_case(name), usual_names) ? 1 : 0;
    size_t values = 0;
    size_t words = 0;
    for (const Line* row : rows) {
      const std::string_view value = text_of(row->fields[i]);
      if (value == name) return false;
      if (value.empty()) continue;
      ++values;
      words += is_word(value) ? 1 : 0;
    }
    heads_values |= values > 0 && 4 * words <= values && !is_placeholder(name);
    stands_alone &= values == 0;
  }
  return heads_values || 2 * usual > width_ || (stands_alone && usual > 1);
}

// The header again, or a later version of it.
bool HeaderFinder::could_be_same(const Line& line, const Line& header, const CsvText& text) const {
  return &line == &text.lines.front() &&
         (is_same(line, header) || (text.lines.size() > 1 && could_be_names(line)));
}

// Messages start with the same line, and go on differently.
bool HeaderFinder::is_repeated(const Line& first) const {
  std::set<std::string_view> contents;
  for (const CsvText& text : texts_) {
    if (text.lines.size() > 1 && is_same(text.lines.front(), first)) contents.insert(text.content);
  }
  return contents.size() > 1 && 2 * contents.size() > texts_.size();
}

const Line* HeaderFinder::find() const {
  const auto found = std::find_if(texts_.begin(), texts_.end(), [&](const CsvText& text) {
    if (text.lines.empty() || (!text.is_first && &text != &texts_.back())) return false;
    if (!text.is_first && text.lines.size() == 1) return false;
    const Line& first = text.lines.front();
    return is_header(first) || (is_word(text_of(first.fields.front())) && is_repeated(first));
  });
  return found == texts_.end() ? nullptr : &found->lines.front();
}

bool HeaderFinder::is_in_each_message(const Line& header) const {
  std::set<std::string_view> names;
  for (const Field& name : header.fields) names.insert(text_of(name));
  const auto is_in_header = [&](const Field& field) { return names.contains(text_of(field)); };
  size_t with_rows = 0;
  for (const CsvText& text : texts_) {
    if (text.lines.empty() || (text.lines.size() == 1 && text.lines.front().fields.size() != width_))
      continue;
    const Line& first = text.lines.front();
    const size_t shared = std::count_if(first.fields.begin(), first.fields.end(), is_in_header);
    if (2 * shared <= std::min(first.fields.size(), header.fields.size())) return false;
    with_rows += text.lines.size() > 1 ? 1 : 0;
  }
  // One message may be the first of a topic, and "csv_columns" then serves for either kind of successor.
  const bool needs_header = width_ == 1 || header.filled_fields() < width_;
  const bool all_are_first =
      std::all_of(texts_.begin(), texts_.end(), [](const CsvText& text) { return text.is_first; });
  return with_rows > 0 && (!all_are_first || needs_header);
}

}  // namespace kafka_stream
