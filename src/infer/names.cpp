#include "infer/names.h"

#include "pg/server.h"

#include <algorithm>
#include <clocale>
#include <cwctype>

#include "base/hex.h"
#include "base/text.h"
#include "pg/encoding.h"

extern "C" {
#include "mb/pg_wchar.h"
}

namespace kafka_stream {
namespace {

// Not the server's locale: a name must not depend on the database.
locale_t unicode() {
  static const locale_t loaded = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  static const locale_t usable = loaded != nullptr ? loaded : newlocale(LC_CTYPE_MASK, "C", nullptr);
  return usable;
}

std::string as_utf8(char32_t letter) {
  std::string text(MAX_MULTIBYTE_CHAR_LEN, '\0');
  auto* bytes = reinterpret_cast<unsigned char*>(text.data());
  unicode_to_utf8(letter, bytes);
  text.resize(pg_utf_mblen(bytes));
  return text;
}

constexpr char32_t invalid = 0xFFFFFFFF;

std::u32string letters_of(std::string_view text) {
  std::u32string letters;
  while (!text.empty()) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(text.data());
    const int length = pg_utf_mblen(bytes);
    const bool is_valid = static_cast<size_t>(length) <= text.size() && pg_utf8_islegal(bytes, length);
    letters += is_valid ? utf8_to_unicode(bytes) : invalid;
    text.remove_prefix(is_valid ? length : 1);
  }
  return letters;
}

bool database_has(char32_t letter) {
  return letter < 0x80 || !pg::to_server_lossy(as_utf8(letter)).starts_with('\\');
}

bool is_of_word(char32_t letter) {
  static const wctype_t combining = wctype_l("combining", unicode());
  return letter != invalid &&
         (iswalnum_l(letter, unicode()) != 0 || iswctype_l(letter, combining, unicode()) != 0);
}

std::string escaped(char32_t unit) {
  std::string text = "\\u";
  append_hex(unit >> 8, text);
  append_hex(unit & UINT8_MAX, text);
  return text;
}

// As in sensorName, ipv4Address and HTTPStatus, but not in userIDs.
bool starts_word(const std::u32string& letters, size_t i) {
  const auto is_upper = [&](size_t at) { return iswupper_l(letters[at], unicode()) != 0; };
  const auto is_lower = [&](size_t at) {
    return at < letters.size() && iswlower_l(letters[at], unicode()) != 0;
  };
  if (i == 0 || !is_upper(i)) return false;
  return is_lower(i - 1) || (is_lower(i + 1) && (letters[i + 1] != U's' || is_lower(i + 2)));
}

std::string shortened(std::string_view name, size_t most_bytes) {
  name = clip(name, most_bytes * MAX_MULTIBYTE_CHAR_LEN);
  while (name.ends_with('_') || pg::to_server_lossy(name).size() > most_bytes)
    name = clip(name, name.size() - 1);
  return std::string(name);
}

}  // namespace

std::string snake_case(std::string_view text) {
  constexpr size_t longest = 1000;
  const std::u32string letters = letters_of(clip(text, longest));
  std::string name;
  bool is_after_gap = false;
  for (size_t i = 0; i < letters.size(); ++i) {
    const char32_t letter = towlower_l(letters[i], unicode());
    if (!is_of_word(letter) || !database_has(letter)) {
      is_after_gap = true;
      continue;
    }
    if (!name.empty() && (is_after_gap || starts_word(letters, i))) name += '_';
    is_after_gap = false;
    name += as_utf8(letter);
  }
  return name;
}

bool is_unicode(std::string_view text) {
  return letters_of(text).find(invalid) == std::u32string::npos;
}

std::string quote_for_database(std::string_view text) {
  std::string quoted = "\"";
  for (const char32_t letter : letters_of(text)) {
    if (letter == U'"' || letter == U'\\') quoted += '\\';
    if (letter >= U' ' && database_has(letter)) {
      quoted += as_utf8(letter);
    } else if (letter <= 0xFFFF) {
      quoted += escaped(letter);
    } else {
      quoted += escaped(0xD800 + ((letter - 0x10000) >> 10)) + escaped(0xDC00 + (letter & 0x3FF));
    }
  }
  return quoted + '"';
}

bool has_word(std::string_view name, std::string_view words) {
  const std::vector<std::string_view> known = split(words, ' ');
  const std::vector<std::string_view> parts = split(name, '_');
  return std::find_first_of(parts.begin(), parts.end(), known.begin(), known.end()) != parts.end();
}

bool ends_with_word(std::string_view name, std::string_view words) {
  return has_word(name.substr(name.rfind('_') + 1), words);
}

ColumnNames::ColumnNames(const std::vector<std::string>& taken)
    : taken_{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"} {
  taken_.insert(taken.begin(), taken.end());
}

std::string ColumnNames::take(const std::string& wish) {
  constexpr size_t longest = NAMEDATALEN - 1;
  std::string name = shortened(wish, longest);
  for (size_t number = 2; !is_free(name); ++number) {
    // Counting up from 2 for each of a thousand namesakes would take quadratic time.
    constexpr size_t most_tried = 20;
    const std::string suffix = concat('_', number > most_tried ? most_tried + ++clashes_ : number);
    name = shortened(wish, longest - suffix.size()) + suffix;
  }
  taken_.insert(name);
  return name;
}

}  // namespace kafka_stream
