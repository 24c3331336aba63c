#include "infer/csv_dialect.h"

#include "pg/guard.h"

#include <algorithm>
#include <map>

#include "base/members.h"
#include "base/text.h"
#include "base/transcoder.h"
#include "format/csv_reader.h"
#include "infer/header_finder.h"
#include "infer/names.h"
#include "infer/spelling.h"

namespace kafka_stream {
namespace {

using Line = CsvReader::Line;

constexpr size_t most_fields = 10'000;
// Split into fields, text can take thirty times its size.
constexpr size_t most_judged_bytes = size_t{4} << 20;

size_t count_line_ends(std::string_view text) {
  size_t count = 0;
  for (size_t i = 0; i < text.size(); ++i)
    count += text[i] == '\n' || (text[i] == '\r' && text.substr(i, 2) != "\r\n") ? 1 : 0;
  return count;
}

class Recogniser {
 public:
  Recogniser(std::span<const Message> messages, const Value& given, Options options)
      : given_(given), options_(std::move(options)) {
    Transcoder transcoder(options_.encoding);
    const Message* last = nullptr;
    size_t bytes = 0;
    for (const Message& message : messages) {
      if (!message.value || trim(*message.value).empty()) continue;
      const bool is_first =
          last == nullptr || last->topic != message.topic || last->partition != message.partition;
      last = &message;
      // Half is kept for the messages in which a header is likely.
      if (bytes > most_judged_bytes / (is_first ? 1 : 2)) continue;
      try {
        texts_.push_back({start_of(transcoder.to_utf8(*message.value, arena_)), is_first});
        bytes += texts_.back().content.size();
      } catch (const Error&) {
        continue;  // Decoding will tell of it.
      }
    }
  }

  std::string recognise() {
    if (is_open("delimiter")) choose_delimiter();
    split_lines(options_.delimiter);
    if (width_ == 0) return "{}";
    if (width_ > most_fields) {
      throw Error(sqlstate::invalid_csv, concat("cannot infer columns for CSV lines of ", width_, " fields"))
          .with_detail(concat("The limit is ", most_fields, "."))
          .with_hint(R"(Check the option "delimiter", or create the table yourself.)");
    }
    pass_titles();
    if (is_open("null") && any_value([](std::string_view text) { return text == "\\N"; }))
      set("null", quote_for_database("\\N"));
    if (is_open("decimal_separator")) choose_decimal_separator();
    if (!options_.header && options_.csv_columns.empty())
      name_fields(is_open("header") ? headers().find() : nullptr);
    return concat('{', join(found_, ", "), '}');
  }

 private:
  HeaderFinder headers() const { return {texts_, width_, options_}; }
  bool is_open(std::string_view option) const { return member(given_, option).is_null(); }
  void set(std::string_view option, std::string_view json) {
    found_.push_back(concat('"', option, "\": ", json));
  }

  // Whole lines, and enough of them to judge by.
  static std::string_view start_of(std::string_view text) {
    constexpr size_t enough = 4096;
    constexpr size_t least_lines = 8;
    size_t end = 0;
    for (size_t lines = 0; end < text.size() && (end < enough || lines < least_lines); ++lines)
      end = std::min(text.find_first_of("\r\n", end + 2), text.size());
    return text.substr(0, end);
  }

  // Returns the share of the lines that have the commonest number of fields.
  double split_lines(char delimiter) {
    CsvReader reader(options_, delimiter);
    std::map<size_t, size_t> widths;
    size_t total = 0;
    lines_arena_.reset();
    for (CsvText& text : texts_) {
      pg::check_for_interrupts();
      text.lines.clear();
      try {
        const CsvReader::Result result = reader.read(text.content, lines_arena_);
        total += result.misplaced_quote != nullptr ? 1 : 0;
        std::copy_if(result.lines.begin(), result.lines.end(), std::back_inserter(text.lines),
                     [&](const Line& line) {
                       return line.filled_fields() > 0 &&
                              (options_.skip_lines == 0 || lines_before(text, line) >= options_.skip_lines);
                     });
      } catch (const Error&) {
        continue;
      }
      for (const Line& line : text.lines) ++widths[line.fields.size()];
      total += text.lines.size();
    }
    size_t most = 0;
    width_ = 0;
    for (const auto& [width, count] : widths) {
      if (count >= most) std::tie(width_, most) = std::tie(width, count);
    }
    return total == 0 ? 0 : static_cast<double>(most) / static_cast<double>(total);
  }

  static size_t lines_before(const CsvText& text, const Line& line) {
    return count_line_ends(text.content.substr(0, line.start - text.content.data()));
  }

  bool commas_are_all_decimal() const {
    const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
    return std::all_of(texts_.begin(), texts_.end(), [&](const CsvText& each) {
      const std::string_view text = each.content;
      for (size_t at = text.find(','); at != std::string_view::npos; at = text.find(',', at + 1)) {
        if (at == 0 || at + 1 == text.size() || !is_digit(text[at - 1]) || !is_digit(text[at + 1]))
          return false;
      }
      return true;
    });
  }

  void choose_delimiter() {
    std::pair<double, size_t> best{0, 0};
    for (const char delimiter : std::string_view("\t;|,")) {
      if (delimiter == options_.quote || options_.null.find(delimiter) != std::string::npos) continue;
      if (delimiter == ',' && best.second > 0 && commas_are_all_decimal()) continue;
      const double regularity = split_lines(delimiter);
      const bool fits_names = options_.csv_columns.empty() || options_.csv_columns.size() == width_;
      if (width_ < 2 || !fits_names || std::pair(regularity, width_) <= best) continue;
      best = {regularity, width_};
      options_.delimiter = delimiter;
    }
    set("delimiter", quote_for_database({&options_.delimiter, 1}));
  }

  // A spreadsheet pads a title with delimiters.
  void pass_titles() {
    bool has_title = false;
    for (CsvText& text : texts_) {
      const auto first = std::find_if(text.lines.begin(), text.lines.end(), [&](const Line& line) {
        return line.fields.size() == width_ && (width_ == 1 || line.filled_fields() > 1);
      });
      if (first == text.lines.end() || first == text.lines.begin()) continue;
      // A line of the right width or with several values could be a row, unless a header follows it.
      const auto could_be_row = [&](const Line& line) {
        return line.fields.size() == width_ || line.filled_fields() > 1;
      };
      if (std::any_of(text.lines.begin(), first, could_be_row) && !headers().could_be_names(*first)) continue;
      has_title = true;
      text.lines.erase(text.lines.begin(), first);
    }
    if (!has_title || !is_open("skip_lines") || !is_open("skip_title")) return;
    set("skip_title", "true");
    pg::report(NOTICE,
               Error("00000", "messages are taken to start with a title, which gives no row")
                   .with_hint(R"(If that line is a faulty row, set the option "skip_title" to false.)"));
  }

  template <typename Test>
  bool any_value(Test test) const {
    for (const CsvText& text : texts_) {
      for (const Line& line : text.lines) {
        if (std::any_of(line.fields.begin(), line.fields.end(),
                        [&](const Field& field) { return test(text_of(field)); }))
          return true;
      }
    }
    return false;
  }

  static bool is_number(std::string_view text, const Options& options) {
    const Datatype type = datatype_of(Value::untyped(text), options);
    return type == Datatype::Numeric || type == Datatype::Bigint;
  }

  // 1,234 and 1.234 say nothing either way.
  void choose_decimal_separator() {
    Options with_comma = options_;
    with_comma.decimal_separator = ',';
    const auto shows = [&](char separator, const Options& options) {
      return any_value([&](std::string_view text) {
        const size_t at = text.find_last_of(".,");
        return at != std::string_view::npos && text[at] == separator && is_number(text, options) &&
               (text.size() - at != 4 || text.starts_with('0') || text.find_first_of(".,") != at);
      });
    };
    if (!shows(',', with_comma) || shows('.', options_)) return;
    options_ = with_comma;
    set("decimal_separator", R"(",")");
  }

  // No rule tells every header from a row.
  static void mention(const Line& header) {
    std::vector<std::string_view> names(header.fields.size());
    std::transform(header.fields.begin(), header.fields.end(), names.begin(), text_of);
    pg::report(NOTICE, Error("00000", concat("the line ", in_quotes(join(names, ", ")),
                                             " is taken for a header, and gives no row"))
                           .with_hint(R"(If it is a row, set the option "header" to false.)"));
  }

  void name_fields(const Line* header) {
    const bool is_in_each = header != nullptr && headers().is_in_each_message(*header);
    // A stream cannot tell a header of one field from a value.
    const bool is_named = header != nullptr && width_ > 1 && header->fields.size() == width_;
    if (is_in_each || is_named) mention(*header);
    if (is_in_each) return set("header", "true");
    std::vector<std::string> names;
    for (size_t i = 0; i < width_; ++i) {
      const std::string_view name = is_named ? text_of(header->fields[i]) : "";
      names.push_back(
          quote_for_database(name.empty() || !is_unicode(name) ? concat("column_", i + 1) : name));
    }
    set("csv_columns", concat('[', join(names, ", "), ']'));
  }

  const Value& given_;
  Options options_;
  Arena arena_;
  Arena lines_arena_;
  std::vector<CsvText> texts_;
  size_t width_ = 0;
  std::vector<std::string> found_;
};

}  // namespace

std::string recognise_csv(std::span<const Message> messages, const Value& given, const Options& options) {
  return Recogniser(messages, given, options).recognise();
}

}  // namespace kafka_stream
