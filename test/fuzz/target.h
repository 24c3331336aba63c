#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/arena.h"
#include "base/error.h"
#include "base/value.h"

namespace kafka_stream::fuzz {

// A fuzzer's bytes, as parts with a separator between them.
class Input {
 public:
  static constexpr std::string_view separator = "\n%%\n";

  explicit Input(std::string_view bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }
  // Empty after the last. Each lies in an Arena, as a message does.
  std::string_view next();

 private:
  std::string_view rest_;
  Arena arena_;
};

struct Target {
  std::string_view name;
  // Throws Error if the input is refused, which a seed never is. Anything else that it throws is a finding.
  void (*run)(Input& input, Arena& arena);
  std::vector<std::vector<std::string>> seeds;  // The parts of each.
  std::string words;                            // The dictionary, with spaces between its entries.
};

std::vector<Target> all_targets();
std::string seed_bytes(const std::vector<std::string>& parts);
// What the target refused the bytes with, if it did.
std::optional<Error> run(const Target& target, std::string_view bytes);

Target avro_data();
Target avro_schemas();
Target csv();
Target envelopes();
Target frames();
Target json();
Target paths();
Target protobuf_messages();
Target settings();

// For seeds. Spaces are ignored.
std::string from_hex(std::string_view hex);

// Words that several dictionaries share.
inline constexpr std::string_view json_words =
    R"({} [] "" "a": ,"b":1 [[ ]] {"a": null true false -0 1e9 0.5 \u0000 \ud83d \ude00 \\ \" 2147483648 )"
    "9223372036854775807 -9223372036854775808 ";
std::string connect_words();

}  // namespace kafka_stream::fuzz
