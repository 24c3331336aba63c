#include "base/transcoder.h"

#include <array>
#include <cerrno>
#include <cstdint>
#include <map>

#include "base/error.h"
#include "base/text.h"

// GNU libiconv's header hides the C library's where it is installed beside PostgreSQL, as by conda. That
// library spells encodings differently, and guesses the byte order of UTF-16.
#ifdef _LIBICONV_VERSION
#undef iconv_open
#undef iconv
#undef iconv_close
extern "C" {
iconv_t iconv_open(const char* to, const char* from);
size_t iconv(iconv_t descriptor, char** input, size_t* input_left, char** output, size_t* output_left);
int iconv_close(iconv_t descriptor);
}
#endif

namespace kafka_stream {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

iconv_t open_iconv(const std::string& encoding) {
  iconv_t descriptor = iconv_open("UTF-8", encoding.c_str());
  return reinterpret_cast<intptr_t>(descriptor) == -1 ? nullptr : descriptor;
}

std::string_view without_mark(std::string_view text) {
  return text.starts_with(utf8_mark) ? text.substr(utf8_mark.size()) : text;
}

size_t code_unit_bytes(std::string_view encoding) {
  if (encoding.starts_with("utf32")) return 4;
  return encoding.starts_with("utf16") ? 2 : 1;
}

}  // namespace

std::optional<std::string> find_encoding(std::string_view name) {
  // iconv's own Shift JIS has a yen sign for the backslash, unlike PostgreSQL's and Windows'.
  static const std::map<std::string_view, std::string_view> aliases{
      {"utf8", ""}, {"utf8sig", ""}, {"sjis", "cp932"}, {"shiftjis", "cp932"}, {"ucs2", "utf16"}};
  const std::string spelled = lower_ascii(trim(name));
  std::string plain = spelled;
  std::erase_if(plain, [](char letter) { return letter == '-' || letter == '_' || letter == ' '; });
  // To iconv, no name means the locale's and a slash starts flags. "Unicode" is UTF-8 to some, UTF-16 to
  // others.
  if (plain.empty() || plain == "unicode" ||
      plain.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") != std::string::npos) {
    return std::nullopt;
  }
  if (const auto alias = aliases.find(plain); alias != aliases.end()) return std::string(alias->second);
  for (const std::string_view prefix : {"windows"sv, "win"sv}) {
    if (plain.starts_with(prefix)) plain.replace(0, prefix.size(), "cp");
  }
  for (const std::string& candidate : {plain, spelled}) {
    if (iconv_t descriptor = open_iconv(candidate)) {
      iconv_close(descriptor);
      return candidate;
    }
  }
  return std::nullopt;
}

std::string_view Transcoder::to_utf8(std::string_view bytes, Arena& arena) {
  if (encoding_.empty() || bytes.empty() || bytes.starts_with(utf8_mark)) return without_mark(bytes);
  open(encoding_of(bytes));
  return without_mark(convert(bytes, arena));
}

// Byte order is not left to iconv, which would carry one message's over to the next.
std::string_view Transcoder::encoding_of(std::string_view bytes) const {
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) return "utf32le";
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) return "utf32be";
  if (bytes.starts_with("\xFF\xFE")) return "utf16le";
  if (bytes.starts_with("\xFE\xFF")) return "utf16be";
  if (encoding_ != "utf16" && encoding_ != "utf32") return encoding_;
  const std::string_view bits = std::string_view(encoding_).substr(3);
  throw Error(sqlstate::invalid_encoding, concat("UTF-", bits, " text has no byte order mark"))
      .with_hint(concat(R"(Set the option "encoding" to "UTF-)", bits, R"(LE" or "UTF-)", bits, "BE\"."));
}

std::string_view Transcoder::convert(std::string_view bytes, Arena& arena) {
  std::string text;
  std::array<char, 16384> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  char* input = const_cast<char*>(bytes.data());
  size_t input_left = bytes.size();
  const auto step = [&](char** from) {
    char* output = buffer.data();
    size_t output_left = buffer.size();
    const bool is_valid =
        iconv(descriptor_, from, &input_left, &output, &output_left) != SIZE_MAX || errno == E2BIG;
    text.append(buffer.data(), output);
    return is_valid;
  };
  iconv(descriptor_, nullptr, nullptr, nullptr, nullptr);
  while (input_left > 0) {
    if (step(&input)) continue;
    const size_t skipped = std::min(input_left, code_unit_bytes(opened_));
    input += skipped;
    input_left -= skipped;
    text += '\xFF';
  }
  step(nullptr);  // Some encodings hold a letter back in case an accent follows.
  return arena.copy(text);
}

void Transcoder::open(std::string_view encoding) {
  if (descriptor_ != nullptr && opened_ == encoding) return;
  close();
  opened_ = encoding;
  descriptor_ = open_iconv(opened_);
  if (descriptor_ != nullptr) return;
  throw Error(sqlstate::insufficient_resources, concat("could not load encoding ", in_quotes(encoding)));
}

void Transcoder::close() {
  if (descriptor_ != nullptr) iconv_close(descriptor_);
  descriptor_ = nullptr;
}

}  // namespace kafka_stream
