// Runs before any other library's constructor, when linked with "-z initfirst".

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
