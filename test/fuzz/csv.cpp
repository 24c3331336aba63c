#include <array>

#include "base/text.h"
#include "format/csv_reader.h"
#include "format/csv_writer.h"
#include "mapping/csv_header.h"
#include "oracle.h"
#include "target.h"

namespace kafka_stream::fuzz {
namespace {

constexpr auto encodings =
    std::to_array<std::string_view>({"UTF8", "LATIN1", "WIN1252", "UTF-16", "UTF-16BE", "UTF-32", "SJIS",
                                     "EUC_KR", "GB18030", "ISO-2022-JP"});

// The delimiter, the quote, and digits: the encoding, lines to skip, and bits for the rest.
class Dialect {
 public:
  explicit Dialect(std::string_view text) : text_(text) { text_.resize(5, '0'); }

  Options options(std::string_view null) const {
    const std::string skip_lines = concat(digit(3) % 4);
    const std::array fields{Field{"delimiter", character(0)},
                            Field{"quote", character(1)},
                            Field{"encoding", Value::string(encodings.at(digit(2) % encodings.size()))},
                            Field{"skip_lines", Value::number(skip_lines)},
                            Field{"header", Value::boolean(has(1))},
                            Field{"skip_title", Value::boolean(has(2))},
                            Field{"null", Value::string(null)}};
    return parse_options(Value::record(fields));
  }

  CsvLayout layout(const std::vector<std::string>& names) const {
    CsvHeader header;
    for (size_t i = 0; i < names.size(); ++i) {
      header.add_name(names[i]);
      header.add_name_at(i, names[i]);
    }
    const bool by_position = has(4);
    CsvLayout layout{by_position ? names : std::vector<std::string>(), has(8) ? names.size() : 0, {}};
    if (names.empty()) return layout;
    layout.is_header = [=](std::span<const Field> line) mutable {
      return by_position ? header.names_the_columns(line) : header.names_any_column(line);
    };
    return layout;
  }

 private:
  Value character(size_t at) const { return Value::string({&text_[at], 1}); }
  unsigned digit(size_t at) const { return text_[at] & 0x0FU; }
  bool has(unsigned bit) const { return (digit(4) & bit) != 0; }

  std::string text_;
};

std::string values_of(std::span<const Field> fields) {
  std::string text;
  for (const Field& field : fields) text += checked(field.value);
  return text;
}

// One line may be read without libcsv, and two never are.
void write_and_read(std::span<const Field> fields, const Options& options, Arena& arena) {
  std::string line;
  if (refusal_of([&] { append_csv(fields, options, line); })) return;
  CsvReader reader(options, options.delimiter);
  for (const size_t count : {1, 2}) {
    const std::string_view text = arena.copy(count == 1 ? line : concat(line, '\n', line));
    const std::span<const CsvReader::Line> lines = reader.read(text, arena).lines;
    require(lines.size() == count, "written CSV has another number of lines");
    require_equal(values_of(fields), values_of(lines.back().fields), "CSV changed on being written and read");
  }
}

void read_message(Input& input, Arena& arena) {
  const Dialect dialect(input.next());
  Options options = dialect.options(input.next());
  if (const std::string_view names = input.next(); !names.empty()) {
    for (const std::string_view name : split(names, ',')) options.csv_columns.emplace_back(name);
  }
  const std::string_view message = input.next();
  const std::array whole{Field{{}, Value::string(message)}, Field{}};
  write_and_read(whole, options, arena);

  const auto decoder = make_decoder(Format::Csv, options, dialect.layout(options.csv_columns));
  const std::string first = outcome(*decoder, message);
  if (!input.at_end()) {
    outcome(*decoder, input.next());
    require_equal(first, outcome(*decoder, message), "an earlier message changed a later one");
  }
  for (const Value& record : decode(*decoder, message, arena))
    write_and_read(record.fields(), options, arena);
}

}  // namespace

Target csv() {
  return {"csv",
          read_message,
          {{",\"004", "", "id,name,note", "id,Name,note\r\n1,\"a \"\"b\"\"\",\n\n2,\"x\ny\",\"\"\n,,\n",
            "\"open"},
           {";'013", "NULL", "a,b", "skipped\ntitle\na;b\n1;NULL\r2;'NULL'\n  \n"},
           {"\t\"108", "\\N", "", "caf\xE9\t\\N\t3"},
           {",\"006", "", "column_1,x", "title\n,x\n0,1\n"},
           {",\"300", "", "", from_hex("fffe 6100 2c00 3dd8 00de 0a00")},
           {"|\"600", "", "", from_hex("83 5c 7c 83 7c")}},
          "\"\" \",\" a\r\nb ,, \\. \xEF\xBB\xBF \xFF\xFE \xFE\xFF \x1B$B column_1 NULL"};
}

}  // namespace kafka_stream::fuzz
