#include "format/csv_reader.h"

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

#include "base/text.h"
#include "format/decoder.h"

namespace kafka_stream {

size_t CsvReader::Line::filled_fields() const {
  return std::count_if(fields.begin(), fields.end(), [](const Field& field) {
    return !field.value.is_null() && !trim(field.value.text()).empty();
  });
}

CsvReader::CsvReader(const Options& options, char delimiter) : options_(options), delimiter_(delimiter) {
  start_parser();
}

void CsvReader::start_parser() {
  csv_init(&parser_, CSV_STRICT | CSV_STRICT_FINI);
  csv_set_delim(&parser_, delimiter_);
  csv_set_quote(&parser_, options_.quote);
  csv_set_space_func(&parser_, [](unsigned char) { return 0; });
}

template <typename Step>
void CsvReader::from_libcsv(void* reader, Step step) noexcept {
  auto& self = *static_cast<CsvReader*>(reader);
  if (self.failure_) return;
  try {
    step(self);
  } catch (...) {
    self.failure_ = std::current_exception();
  }
}

void CsvReader::add_field(std::string_view content) {
  // The open line is also held in a vector, which may be twice its size.
  if (bytes_left_ < (2 * fields_.size() + 1) * sizeof(Field) + sizeof(Line)) throw expands_too_far();
  bytes_left_ -= sizeof(Field);
  if (fields_.empty()) {
    while (unread_.starts_with('\n') || unread_.starts_with('\r')) unread_.remove_prefix(1);
    line_start_ = unread_.data();
  }
  Value value;
  size_t length = content.size();
  if (unread_.starts_with(options_.quote)) {
    const size_t doubled_quotes = std::count(content.begin(), content.end(), options_.quote);
    value = Value::untyped(doubled_quotes == 0 ? unread_.substr(1, length) : arena_->copy(content));
    length += doubled_quotes + 2;
  } else if (content != options_.null) {
    value = Value::untyped(unread_.substr(0, length));
  }
  unread_.remove_prefix(std::min(length + 1, unread_.size()));
  Field::append(fields_, {}, value);
}

void CsvReader::end_line() {
  bytes_left_ -= sizeof(Line);
  auto* fields = arena_->allocate_array<Field>(fields_.size());
  std::uninitialized_copy(fields_.begin(), fields_.end(), fields);
  lines_.push_back({{fields, fields_.size()}, line_start_});
  fields_.clear();
}

// One line with no quote needs none of CSV's rules. libcsv would copy it bytewise, in four times the time.
bool CsvReader::read_plain_line(std::string_view text) {
  while (text.ends_with('\n') || text.ends_with('\r')) text.remove_suffix(1);
  for (const char special : {options_.quote, '\n', '\r'}) {
    if (text.empty() || text.find(special) != std::string_view::npos) return false;
  }
  for (size_t start = 0, end = 0; end < text.size(); start = end + 1) {
    end = std::min(text.find(delimiter_, start), text.size());
    add_field(text.substr(start, end - start));
  }
  end_line();
  return true;
}

CsvReader::Result CsvReader::read(std::string_view text, Arena& arena) {
  const auto on_field = [](void* content, size_t length, void* reader) {
    from_libcsv(reader, [&](CsvReader& self) {
      self.add_field({static_cast<const char*>(content), length});
    });
  };
  const auto on_line = [](int, void* reader) {
    from_libcsv(reader, [](CsvReader& self) { self.end_line(); });
  };
  fields_.clear();
  lines_.clear();
  unread_ = text;
  arena_ = &arena;
  bytes_left_ = max_expanded_bytes;
  if (read_plain_line(text)) return {lines_};

  // libcsv grows its buffer by this much at a time, and would be quadratic in a long field.
  csv_set_blk_size(&parser_, text.size() + 1);

  Result result;
  const size_t parsed = csv_parse(&parser_, text.data(), text.size(), on_field, on_line, this);
  if (parsed < text.size()) {
    result.misplaced_quote = text.data() + parsed;
  } else if (csv_fini(&parser_, on_field, on_line, this) != 0) {
    result.unclosed_quote = text.data() + text.find(options_.quote, unread_.data() - text.data());
  }
  if (const int error = csv_error(&parser_); error != CSV_SUCCESS) {
    // A parser that failed would carry its text into the next message.
    csv_free(&parser_);
    start_parser();
    if (error != CSV_EPARSE) failure_ = std::make_exception_ptr(std::bad_alloc());
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  result.lines = lines_;
  return result;
}

}  // namespace kafka_stream
