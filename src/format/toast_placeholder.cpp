#include "format/toast_placeholder.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "base/hex.h"
#include "base/json_output.h"
#include "base/text.h"

namespace kafka_stream {
namespace {

std::string in_json(const Value& value) {
  std::string json;
  append_json(value, json);
  return json;
}

template <typename Bytes>
std::string in_hex(const Bytes& bytes) {
  std::string hex;
  for (const unsigned char byte : bytes) append_hex(byte, hex);
  return hex;
}

// Java's UUID.nameUUIDFromBytes. Empty where OpenSSL has no MD5.
std::string name_uuid(std::string_view name) {
  std::array<unsigned char, 16> hash{};
  if (EVP_Digest(name.data(), name.size(), hash.data(), nullptr, EVP_md5(), nullptr) != 1) return {};
  hash[6] = (hash[6] & 0x0F) | 0x30;
  hash[8] = (hash[8] & 0x3F) | 0x80;
  std::string uuid = in_hex(hash);
  for (const size_t position : {8, 13, 18, 23}) uuid.insert(position, 1, '-');
  return uuid;
}

bool is_text(const Value& value, std::string_view text) {
  return value.kind() == Kind::String && value.text() == text;
}

}  // namespace

ToastPlaceholder::ToastPlaceholder(std::string text) : text_(std::move(text)), uuid_(name_uuid(text_)) {
  const std::string quoted = in_json(Value::bytes(text_));
  std::string base64 = quoted.substr(1, quoted.size() - 2);
  const Field pair{text_, Value::string(text_)};
  spellings_ = {text_, base64, in_hex(text_), in_json(Value::record({&pair, 1}))};
  std::replace(base64.begin(), base64.end(), '+', '-');
  std::replace(base64.begin(), base64.end(), '/', '_');
  if (base64 != spellings_[1]) spellings_.push_back(base64);
}

bool ToastPlaceholder::matches(const Value& value) const {
  switch (value.kind()) {
    case Kind::String:
      return value.text().size() >= text_.size() &&
             std::find(spellings_.begin(), spellings_.end(), value.text()) != spellings_.end();
    case Kind::Bytes: return value.text() == text_;
    case Kind::Array: return matches_array(value.items());
    case Kind::Record:
      return value.fields().size() == 1 && value.fields().front().name == text_ &&
             is_text(value.fields().front().value, text_);
    default: return false;
  }
}

bool ToastPlaceholder::matches_array(std::span<const Value> items) const {
  if (items.size() == 1 && (matches(items.front()) || (!uuid_.empty() && is_text(items.front(), uuid_))))
    return true;
  return std::equal(items.begin(), items.end(), text_.begin(), text_.end(), [](const Value& item, char byte) {
    return item.kind() == Kind::Number && parse_integer<int8_t>(item.text()) == static_cast<int8_t>(byte);
  });
}

}  // namespace kafka_stream
