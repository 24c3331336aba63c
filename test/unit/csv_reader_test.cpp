#include "format/csv_reader.h"

#include <gtest/gtest.h>

#include <random>
#include <string>

#include "base/text.h"

namespace kafka_stream {
namespace {

// These two spell out the fields and line ends of a text, or else its fault.

std::string by_libcsv_without_trimming(std::string_view text, char delimiter, char quote) {
  const auto on_field = [](void* content, size_t length, void* out) {
    *static_cast<std::string*>(out) +=
        concat('<', std::string_view(static_cast<char*>(content), length), '>');
  };
  const auto on_line = [](int, void* out) { *static_cast<std::string*>(out) += '$'; };
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  csv_set_delim(&parser, delimiter);
  csv_set_quote(&parser, quote);
  csv_set_space_func(&parser, [](unsigned char) { return 0; });
  std::string spelled;
  const size_t parsed = csv_parse(&parser, text.data(), text.size(), on_field, on_line, &spelled);
  if (parsed < text.size()) {
    spelled = concat("misplaced at ", parsed);
  } else if (csv_fini(&parser, on_field, on_line, &spelled) != 0) {
    spelled = "unclosed";
  }
  csv_free(&parser);
  return spelled;
}

std::string by_reader(CsvReader& reader, std::string_view text) {
  Arena arena;
  const CsvReader::Result result = reader.read(text, arena);
  if (result.misplaced_quote != nullptr) return concat("misplaced at ", result.misplaced_quote - text.data());
  if (result.unclosed_quote != nullptr) return "unclosed";
  std::string spelled;
  for (const CsvReader::Line& line : result.lines) {
    for (const Field& field : line.fields) spelled += concat('<', field.value.text(), '>');
    spelled += '$';
  }
  return spelled;
}

TEST(CsvReader, TrimsNothingWhateverTheDelimiterAndQuote) {
  constexpr std::string_view alphabet = "aaab  \t,\"\r\n";
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (const char delimiter : {',', '\t', ' '}) {
    for (const char quote : {'"', '\t', ' '}) {
      if (quote == delimiter) continue;
      Options options;
      options.quote = quote;
      CsvReader reader(options, delimiter);
      for (int round = 0; round < 10'000; ++round) {
        std::string text(random() % 10, '\0');
        for (char& letter : text) letter = alphabet[random() % alphabet.size()];
        ASSERT_EQ(by_reader(reader, text), by_libcsv_without_trimming(text, delimiter, quote))
            << testing::PrintToString(std::tuple(text, delimiter, quote));
      }
    }
  }
}

}  // namespace
}  // namespace kafka_stream
