#include "format/csv_decoder.h"

#include <algorithm>
#include <memory>

#include "base/text.h"

namespace kafka_stream {
namespace {

std::string_view after_line(std::string_view text) {
  const size_t end = text.find_first_of("\r\n");
  if (end == std::string_view::npos) return text.substr(text.size());
  return text.substr(end + (text.substr(end, 2) == "\r\n" ? 2 : 1));
}

bool is_only_spaces(const CsvReader::Line& line, char quote) {
  const Value& first = line.fields.front().value;
  return line.fields.size() == 1 && *line.start != quote && !first.is_null() && trim(first.text()).empty();
}

// What a spreadsheet writes for an empty row.
bool is_only_delimiters(const CsvReader::Line& line, std::string_view table, char delimiter) {
  if (*line.start != delimiter) return false;
  const std::string_view rest = table.substr(line.start - table.data());
  const size_t end = rest.find_first_not_of(delimiter);
  return end == std::string_view::npos || rest[end] == '\r' || rest[end] == '\n';
}

// A data frame's header leaves its index unnamed, and that field is then called by its position.
bool is_header_with_gaps(std::span<const Field> line, const std::vector<std::string>& names) {
  if (line.size() != names.size()) return false;
  size_t gaps = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const std::string_view text = line[i].value.is_null() ? "" : trim(line[i].value.text());
    if (text.empty() ? !names[i].starts_with("column_") : text != names[i]) return false;
    gaps += text.empty() ? 1 : 0;
  }
  return gaps > 0;
}

// Nothing before a header is a row. With no header, only a lone field above wider lines is sure not to be
// one.
std::span<const CsvReader::Line> after_title(std::span<const CsvReader::Line> lines, bool has_header) {
  const auto has_values = [](const CsvReader::Line& line) { return line.filled_fields() > 1; };
  const auto last = std::find_if(lines.rbegin(), lines.rend(), has_values);
  if (last == lines.rend()) return lines;
  const auto is_title = [&](const CsvReader::Line& line) {
    return has_header ? !has_values(line) || line.fields.size() != last->fields.size()
                      : line.fields.size() == 1;
  };
  return {std::find_if_not(lines.begin(), lines.end(), is_title), lines.end()};
}

std::string count_of_fields(size_t count) {
  return concat(count, count == 1 ? " field" : " fields");
}

}  // namespace

CsvDecoder::CsvDecoder(const Options& options, CsvLayout layout)
    : Decoder(options), options_(options), layout_(std::move(layout)), reader_(options, options.delimiter) {}

std::span<const Value> CsvDecoder::read_records(const Message& /*message*/, std::string_view bytes,
                                                Arena& arena) {
  table_ = message_ = as_text(bytes, arena);
  for (size_t i = 0; i < options_.skip_lines && !table_.empty(); ++i) table_ = after_line(table_);
  if (trim(table_).empty()) return {};

  const CsvReader::Result result = reader_.read(table_, arena);
  if (result.misplaced_quote != nullptr || result.unclosed_quote != nullptr) throw bad_quoting(result);
  std::span<const Line> lines = options_.skip_title ? skip_title(result.lines) : result.lines;
  const std::span<const Field> header = take_header(lines);

  auto* records = arena.allocate_array<Value>(lines.size());
  size_t count = 0;
  for (const Line& line : lines) {
    if (is_only_delimiters(line, table_, options_.delimiter)) continue;
    if (!fits(line.fields.size(), header)) {
      // Spaces are a value where a line has one field, and otherwise a blank line.
      if (is_only_spaces(line, options_.quote)) continue;
      throw wrong_field_count(line, lines, header);
    }
    name_fields(line.fields, header, arena);
    std::construct_at(records + count++, Value::record(line.fields));
  }
  return {records, count};
}

bool CsvDecoder::names_the_fields(const Line& line) const {
  return is_header_with_gaps(line.fields, options_.csv_columns) ||
         (layout_.is_header && layout_.is_header(line.fields));
}

std::span<const CsvReader::Line> CsvDecoder::skip_title(std::span<const Line> lines) const {
  const std::span<const Line> from_header = after_title(lines, true);
  if (options_.header || from_header.size() == lines.size() || names_the_fields(from_header.front()))
    return from_header;
  return after_title(lines, false);
}

// Drops a first line of names, and returns it if the other lines are to have those names.
std::span<const Field> CsvDecoder::take_header(std::span<const Line>& lines) const {
  size_t blanks = 0;
  while (blanks < lines.size() && (is_only_spaces(lines[blanks], options_.quote) ||
                                   is_only_delimiters(lines[blanks], table_, options_.delimiter))) {
    ++blanks;
  }
  if (blanks == lines.size()) return {};
  const Line& first = lines[blanks];
  const bool recognised = names_the_fields(first);
  if (!recognised && !options_.header) return {};
  lines = lines.subspan(blanks + 1);

  if (!recognised && layout_.is_header) {
    std::string hint = first.fields.size() == 1 ? delimiter_hint() : "";
    // Skipping a lone line of values as a header would lose every such message without a word.
    if (lines.empty() || !hint.empty()) {
      throw Error(sqlstate::invalid_csv, "CSV header does not name the columns")
          .with_hint(hint.empty() ? R"(If messages have no header line, unset the option "header".)" : hint);
    }
  }
  if (!options_.header || !layout_.names.empty()) return {};
  for (Field& field : first.fields)
    field.name = trim(field.value.is_null() ? std::string_view(options_.null) : field.value.text());
  return first.fields;
}

bool CsvDecoder::fits(size_t field_count, std::span<const Field> header) const {
  if (!header.empty()) return field_count == header.size();
  return layout_.names.empty() ? field_count >= layout_.least_fields : field_count == layout_.names.size();
}

void CsvDecoder::name_fields(std::span<Field> fields, std::span<const Field> header, Arena& arena) const {
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!layout_.names.empty()) {
      fields[i].name = layout_.names[i];
    } else if (!header.empty() && !header[i].name.empty()) {
      fields[i].name = header[i].name;
    } else {
      fields[i].name = arena.copy(concat("column_", i + 1));
    }
  }
}

size_t CsvDecoder::line_number(const char* position) const {
  size_t number = 1;
  for (const char* byte = message_.data(); byte < position; ++byte) {
    if (*byte == '\n' || (*byte == '\r' && byte[1] != '\n')) ++number;
  }
  return number;
}

// Names another delimiter under which the first lines have the right number of fields, if there is one.
std::string CsvDecoder::delimiter_hint() const {
  constexpr size_t sample_bytes = size_t{256} * 1024;
  for (const char delimiter : std::string_view(",;\t|")) {
    if (delimiter == options_.delimiter || delimiter == options_.quote) continue;
    Arena arena;
    CsvReader reader(options_, delimiter);
    const std::span<const Line> lines = reader.read(table_.substr(0, sample_bytes), arena).lines;
    if (lines.empty()) continue;
    const size_t count = lines.front().fields.size();
    if (count < 2 || !fits(count, {}) || (lines.size() > 1 && lines[1].fields.size() != count)) continue;
    return concat(R"(Set the option "delimiter" to ")", delimiter == '\t' ? "\\t" : concat(delimiter),
                  "\", which gives ", count_of_fields(count), ".");
  }
  return {};
}

Error CsvDecoder::bad_quoting(const CsvReader::Result& result) const {
  const bool unclosed = result.unclosed_quote != nullptr;
  const char* position = unclosed ? result.unclosed_quote : result.misplaced_quote;
  Error error(sqlstate::invalid_csv, concat("CSV line ", line_number(position), " has a quote ",
                                            unclosed ? "that is never closed" : "in the middle of a field"));
  const std::string_view rest = table_.substr(position - table_.data());
  error.detail = concat("The text there is ", in_quotes(rest.substr(0, rest.find_first_of("\r\n"))), ".");
  const std::string_view content = trim(table_);
  const bool is_json = content.starts_with('{') || content.starts_with("[{");
  error.hint = is_json ? R"(If the message is JSON, set format to "json".)" : delimiter_hint();
  if (error.hint.empty()) {
    error.hint = R"(Quote the whole field and double the quotes within it, or set the option "quote".)";
  }
  return error;
}

Error CsvDecoder::wrong_field_count(const Line& line, std::span<const Line> lines,
                                    std::span<const Field> header) const {
  Error error(sqlstate::invalid_csv, concat("CSV line ", line_number(line.start), " has ",
                                            count_of_fields(line.fields.size()), ", but "));
  if (!header.empty()) {
    error.message += concat("the header has ", header.size());
  } else if (layout_.names.empty()) {
    error.message += concat("the mapping needs at least ", layout_.least_fields);
  } else {
    error.message += concat("should have ", layout_.names.size());
    error.detail = concat("The fields should be ", in_quotes(join(layout_.names, ", ")), ".");
  }
  error.hint = delimiter_hint();
  if (!error.hint.empty() || (&line != &lines.front() && header.size() != 1)) return error;
  if (!header.empty() || fits(lines.back().fields.size(), header)) {
    error.hint = R"(If other lines come before the table, set the option "skip_lines".)";
  } else if (!layout_.names.empty()) {
    error.hint = R"(Name the fields in their order with the option "csv_columns".)";
  }
  return error;
}

}  // namespace kafka_stream
