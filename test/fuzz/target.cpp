#include "target.h"

#include "base/sanitizer.h"
#include "base/text.h"
#include "oracle.h"

namespace kafka_stream::fuzz {

std::string_view Input::next() {
  const std::string_view part = arena_.copy(rest_.substr(0, rest_.find(separator)));
  rest_.remove_prefix(std::min(part.size() + separator.size(), rest_.size()));
  // The arena rounds sizes up, which would hide a short overrun.
  poison(part.data() + part.size(), Arena::padding);
  return part;
}

std::vector<Target> all_targets() {
  return {avro_data(), avro_schemas(),      csv(),     envelopes(), frames(), json(),
          paths(),     protobuf_messages(), settings()};
}

std::string seed_bytes(const std::vector<std::string>& parts) {
  return join(parts, Input::separator);
}

std::optional<Error> run(const Target& target, std::string_view bytes) {
  Input input(bytes);
  Arena arena;
  return refusal_of([&] { target.run(input, arena); });
}

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (hex = trim(hex); !hex.empty(); hex = trim(hex.substr(2)))
    bytes += static_cast<char>(std::stoi(std::string(hex.substr(0, 2)), nullptr, 16));
  return bytes;
}

std::string connect_words() {
  std::string words;
  const auto add = [&](std::string_view package, std::string_view names) {
    for (const std::string_view name : split(names, ' ')) words += concat(package, name, ' ');
  };
  add("org.apache.kafka.connect.data.", "Decimal Date Time Timestamp");
  add("io.debezium.time.",
      "Date Time MicroTime NanoTime Timestamp MicroTimestamp NanoTimestamp MicroDuration NanoDuration "
      "ZonedTimestamp IsoDate IsoTime IsoTimestamp Interval ZonedTime");
  add("io.debezium.data.", "VariableScaleDecimal Bits Json SparseVector Uuid");
  return words;
}

}  // namespace kafka_stream::fuzz
