#pragma once

#include <cstddef>

#if defined(__has_feature)
#if __has_feature(address_sanitizer) && __has_feature(coverage_sanitizer)
#define KAFKA_STREAM_FUZZ
#include <sanitizer/asan_interface.h>
#endif
#endif

// In the fuzzer's build, touching poisoned bytes is a finding. Elsewhere these do nothing.
namespace kafka_stream {

#ifdef KAFKA_STREAM_FUZZ
inline constexpr bool is_fuzzing = true;
inline constexpr auto& poison = __asan_poison_memory_region;
inline constexpr auto& unpoison = __asan_unpoison_memory_region;
#else
inline constexpr bool is_fuzzing = false;
inline void poison(const void* /*start*/, size_t /*size*/) {}
inline void unpoison(const void* /*start*/, size_t /*size*/) {}
#endif

}  // namespace kafka_stream
