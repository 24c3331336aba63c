#include "format/csv_writer.h"

#include <algorithm>

#include "base/error.h"

namespace kafka_stream {
namespace {

bool needs_quotes(std::string_view text, const Options& options) {
  // Unquoted, these would be a blank line, a NULL, the end of COPY's data, and a byte order mark.
  if (text.empty() || text == options.null || text == "\\." || text.starts_with("\xEF\xBB\xBF")) return true;
  const auto is_blank = [](unsigned char byte) { return byte <= ' '; };
  return is_blank(text.front()) || is_blank(text.back()) ||
         std::any_of(text.begin(), text.end(), [&](char byte) {
           return byte == options.delimiter || byte == options.quote || byte == '\n' || byte == '\r';
         });
}

void append_text(std::string_view text, const Options& options, std::string& out) {
  if (!needs_quotes(text, options)) {
    out += text;
    return;
  }
  out += options.quote;
  for (const char byte : text) out.append(byte == options.quote ? 2 : 1, byte);
  out += options.quote;
}

}  // namespace

std::string_view scalar_text(const Value& value) {
  if (value.kind() == Kind::Boolean) return value.truth() ? "true" : "false";
  return value.text();
}

void append_csv(std::span<const Field> fields, const Options& options, std::string& out) {
  bool is_blank = options.null.empty();
  for (const Field& field : fields) {
    if (&field != fields.data()) out += options.delimiter;
    if (field.value.is_null()) {
      out += options.null;
    } else {
      append_text(scalar_text(field.value), options, out);
      is_blank = false;
    }
  }
  if (is_blank) {
    throw Error(sqlstate::null_not_allowed, "a row of nothing but NULLs would be a blank line of CSV")
        .with_hint(R"(Set the option "null" to a word that stands for NULL.)");
  }
}

}  // namespace kafka_stream
