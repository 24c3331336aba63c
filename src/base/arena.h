#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace kafka_stream {

// A bump allocator for trivially destructible data that dies all at once.
class Arena {
 public:
  // This many bytes past the end of any allocation are readable, as simdjson requires of its input.
  static constexpr size_t padding = 64;

  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  // Uninitialised, and aligned for any PostgreSQL type.
  char* allocate(size_t size) {
    size = (size + alignment - 1) & ~(alignment - 1);
    if (size >= static_cast<size_t>(end_ - next_)) return allocate_in_new_block(size);
    char* start = next_;
    next_ += size;
    return start;
  }

  template <typename T>
  T* allocate_array(size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= alignment);
    return reinterpret_cast<T*>(allocate(count * sizeof(T)));
  }

  std::string_view copy(std::string_view text) {
    char* start = allocate(text.size());
    if (!text.empty()) std::memcpy(start, text.data(), text.size());
    return {start, text.size()};
  }

  template <typename T>
  std::span<const T> copy(std::span<const T> items) {
    T* start = allocate_array<T>(items.size());
    std::uninitialized_copy(items.begin(), items.end(), start);
    return {start, items.size()};
  }

  // Forgets every allocation. One block is kept, so that reuse for small inputs never calls malloc.
  void reset();
  // The same, but keeps all its blocks for an input of about the same size.
  void rewind();

  size_t reserved_bytes() const { return reserved_; }

 private:
  static constexpr size_t alignment = 8;
  static constexpr size_t block_size = size_t{32} * 1024;

  char* allocate_in_new_block(size_t size);

  std::vector<std::unique_ptr<char[]>> blocks_;
  size_t blocks_used_ = 0;
  std::vector<std::unique_ptr<char[]>> oversized_;
  char* next_ = nullptr;
  char* end_ = nullptr;
  size_t reserved_ = 0;
};

}  // namespace kafka_stream
