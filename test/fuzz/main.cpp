// libFuzzer's entry points. With KAFKA_STREAM_FUZZ_TARGET set, the program fuzzes that target. Without, it
// writes each target's seeds and dictionary under the directory that it is given.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/hex.h"
#include "base/text.h"
#include "oracle.h"
#include "target.h"

namespace kafka_stream::fuzz {
namespace {

Target chosen;

void write_inputs(const Target& target, const std::filesystem::path& directory) {
  std::filesystem::create_directories(directory / "corpus");
  for (size_t i = 0; i < target.seeds.size(); ++i)
    std::ofstream(directory / "corpus" / concat("seed-", i)) << seed_bytes(target.seeds[i]);
  std::vector<std::string_view> words = split(trim(target.words), ' ');
  words.push_back(Input::separator);
  std::ofstream dictionary(directory / "dictionary");
  for (const std::string_view word : words) {
    std::string escaped;
    for (const char byte : word) append_hex(byte, escaped += "\\x");
    dictionary << '"' << escaped << "\"\n";
  }
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::vector<Target> targets = all_targets();
  const char* name = std::getenv("KAFKA_STREAM_FUZZ_TARGET");
  if (name == nullptr || *name == '\0') {
    require(*argc == 2, "give a directory, or set KAFKA_STREAM_FUZZ_TARGET");
    for (const Target& target : targets)
      write_inputs(target, std::filesystem::path((*argv)[1]) / target.name);
    std::exit(0);
  }
  const auto found =
      std::find_if(targets.begin(), targets.end(), [&](const Target& target) { return target.name == name; });
  require(found != targets.end(), "there is no such target");
  chosen = *found;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  run(chosen, {reinterpret_cast<const char*>(data), size});
  return 0;
}

}  // namespace kafka_stream::fuzz
