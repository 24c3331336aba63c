#pragma once

#include <cstddef>

// GCC defines the first, and Clang has the second.
#if defined(__SANITIZE_ADDRESS__)
#define KAFKA_STREAM_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define KAFKA_STREAM_ASAN
#endif
#endif

#ifdef KAFKA_STREAM_ASAN
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#endif

// AddressSanitizer reports any touch of poisoned bytes. Without it, these functions do nothing.
namespace kafka_stream {

#ifdef KAFKA_STREAM_ASAN
inline constexpr bool has_address_sanitizer = true;
inline constexpr auto& poison = __asan_poison_memory_region;
inline constexpr auto& unpoison = __asan_unpoison_memory_region;
inline constexpr auto& report_leaks = __lsan_do_leak_check;
#else
inline constexpr bool has_address_sanitizer = false;
inline void poison(const void* /*start*/, size_t /*size*/) {}
inline void unpoison(const void* /*start*/, size_t /*size*/) {}
inline void report_leaks() {}
#endif

}  // namespace kafka_stream
