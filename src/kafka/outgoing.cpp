// A message is its partition, timestamp, key, value, number of headers, and each header's name and value.
// Numbers are base-128 varints, and bytes follow their length. What may be absent is 0 if so, or else one
// more.

#include "kafka/outgoing.h"

#include <vector>

#include "base/error.h"

namespace kafka_stream::kafka {
namespace {

void put_number(std::optional<uint64_t> number, std::string& packed) {
  uint64_t rest = number ? *number + 1 : 0;
  for (; rest >= 0x80; rest >>= 7) packed.push_back(static_cast<char>(rest | 0x80));
  packed.push_back(static_cast<char>(rest));
}

void put_bytes(std::optional<std::string_view> bytes, std::string& packed) {
  put_number(bytes ? std::optional<uint64_t>(bytes->size()) : std::nullopt, packed);
  if (bytes) packed.append(*bytes);
}

Error damaged() {
  return {sqlstate::invalid_binary, "a row of the outbox is damaged"};
}

std::optional<uint64_t> take_number(std::string_view& packed) {
  uint64_t number = 0;
  for (int shift = 0; shift < 64 && !packed.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(packed.front());
    packed.remove_prefix(1);
    number |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return number == 0 ? std::nullopt : std::optional(number - 1);
  }
  throw damaged();
}

std::optional<std::string_view> take_bytes(std::string_view& packed) {
  const std::optional<uint64_t> size = take_number(packed);
  if (!size) return std::nullopt;
  if (*size > packed.size()) throw damaged();
  const std::string_view bytes = packed.substr(0, *size);
  packed.remove_prefix(*size);
  return bytes;
}

}  // namespace

size_t Outgoing::size() const {
  constexpr size_t header_lengths = 8;
  size_t bytes = (key ? key->size() : 0) + (value ? value->size() : 0);
  for (const Header& header : headers)
    bytes += header_lengths + header.name.size() + (header.value ? header.value->size() : 0);
  return bytes;
}

void pack(const Outgoing& message, std::string& packed) {
  put_number(message.partition, packed);
  put_number(message.timestamp_ms, packed);
  put_bytes(message.key, packed);
  put_bytes(message.value, packed);
  put_number(message.headers.size(), packed);
  for (const Header& header : message.headers) {
    put_bytes(header.name, packed);
    put_bytes(header.value, packed);
  }
}

void unpack(std::string_view packed, const std::function<void(const Outgoing&)>& visit) {
  std::vector<Header> headers;
  while (!packed.empty()) {
    Outgoing message;
    message.partition = take_number(packed);
    message.timestamp_ms = take_number(packed);
    message.key = take_bytes(packed);
    message.value = take_bytes(packed);
    headers.clear();
    for (uint64_t left = take_number(packed).value_or(0); left > 0; --left) {
      const std::string_view name = take_bytes(packed).value_or("");
      headers.push_back({name, take_bytes(packed)});
    }
    message.headers = headers;
    visit(message);
  }
}

}  // namespace kafka_stream::kafka
