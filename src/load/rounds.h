#pragma once

#include <vector>

#include "base/arena.h"
#include "base/stream_spec.h"
#include "load/key.h"
#include "load/row_feed.h"

// One statement cannot write a key twice. These divide rows into groups that each have a key once.
namespace kafka_stream {

using Groups = std::vector<std::vector<const Row*>>;

// Consecutive rows of one operation, at most `longest` of them.
Groups split_in_order(Rows rows, const Key& key, size_t longest);

// Folds a later write of a key into an earlier one, where the result is the same.
class Merger {
 public:
  Merger(const TargetTable& target, const StreamSpec& spec, Arena& arena)
      : target_(target), spec_(spec), arena_(arena) {}

  bool can_merge(const Row& row) const;
  Row* copy(const Row& row) const;
  void merge(Row& into, const Row& later) const;

 private:
  const TargetTable& target_;
  const StreamSpec& spec_;
  Arena& arena_;
};

// Every key's first row, then every key's second, and so on, with deletes apart from writes. Only for a
// target that cannot tell that from their own order. With a merger, a key's writes after its first become
// one.
// Each round is in the order of its keys, so that two workers lock rows in the same order and do not
// deadlock.
Groups split_into_rounds(Rows rows, const Key& key, const Merger* merger);

// How many of the rows come before one that repeats its key more than `most` times.
size_t rows_within_repeats(Rows rows, const Key& key, uint32_t most);

// A copy of a row that can be changed.
Row* copy_row(const Row& row, size_t width, Arena& arena);

}  // namespace kafka_stream
