// What a preloaded sanitizer needs in order to start in the server. Link with "-z initfirst".

#include <cstdlib>
#include <string_view>

namespace {

[[gnu::constructor]] void start_sanitizer(int /*count*/, char** /*arguments*/, char** environment) {
  // A preloaded sanitizer starts at the first malloc. That would otherwise come from a library's call of
  // bindtextdomain, whose lock the start also takes, and the server would hang.
  void* volatile block = std::malloc(1);
  std::free(block);

  // The programs that the server runs are not under test. It is too early for unsetenv.
  constexpr std::string_view preload = "LD_PRELOAD=";
  for (; *environment != nullptr; ++environment) {
    if (std::string_view(*environment).starts_with(preload)) (*environment)[preload.size()] = '\0';
  }
}

}  // namespace

// UBSan starts at its first report. By then the server has written its title over /proc/self/environ.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): UBSan chose the name.
extern "C" const char* __ubsan_default_options() {
  return std::getenv("UBSAN_OPTIONS");
}
