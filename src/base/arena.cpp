#include "base/arena.h"

#include "base/sanitizer.h"

namespace kafka_stream {

void Arena::reset() {
  if (blocks_.size() > 1) blocks_.resize(1);
  rewind();
}

void Arena::rewind() {
  oversized_.clear();
  reserved_ = 0;
  if (blocks_.empty()) return;
  blocks_used_ = 1;
  next_ = blocks_.front().get();
  end_ = next_ + block_size;
  reserved_ = block_size;
}

char* Arena::allocate_in_new_block(size_t size) {
  // A large request gets a block of its own, which leaves the rest of the current one usable.
  // A shared block would hide overruns and stale pointers from the sanitizer.
  if (size > block_size / 4 || has_address_sanitizer) {
    oversized_.push_back(std::make_unique_for_overwrite<char[]>(size + padding));
    poison(oversized_.back().get() + size, padding);
    reserved_ += size;
    return oversized_.back().get();
  }
  if (blocks_used_ == blocks_.size())
    blocks_.push_back(std::make_unique_for_overwrite<char[]>(block_size + padding));
  reserved_ += block_size;
  char* start = blocks_[blocks_used_++].get();
  next_ = start + size;
  end_ = start + block_size;
  return start;
}

}  // namespace kafka_stream
