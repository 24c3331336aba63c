#pragma once

#include "pg/server.h"

#include <array>
#include <cstddef>

#include "load/row_feed.h"

namespace kafka_stream {

// Tuples that wait to be stored in one table or partition.
struct BulkGroup {
  struct Member {
    HeapTuple tuple;
    const Row* row;
  };

  ResultRelInfo* destination;
  TupleDesc columns;
  AttrMap* map;  // From the target's columns, or null if these lie as those do.
  bool has_constraints;
  BulkGroup* next;
  Member* members;
  int capacity;
  int count;
  size_t bytes;
};

// Stores and indexes tuples a group at a time, each table's in the order that they came. This is plain server
// code, which runs in the statement's memory context and needs no more clearing up than that gets.
class BulkGroups {
 public:
  BulkGroups(const ModifyTableState& insert, RowFeed& feed);

  TupleDesc target_columns() const { return target_columns_; }

  // `destination` is the INSERT's target, or a partition that it has routed a row to.
  BulkGroup* open(ResultRelInfo* destination);
  // The tuple has passed its constraints. It is freed once it is stored.
  void add(BulkGroup& group, HeapTuple tuple, const Row& row);
  void store_all();

 private:
  static constexpr int most_rows_in_group = 1000;

  void store(BulkGroup& group);
  void add_to_indexes(ResultRelInfo* destination, TupleTableSlot* slot, const Row* row);

  EState* state_;
  RowFeed& feed_;
  TupleDesc target_columns_;
  BulkGroup* groups_ = nullptr;
  size_t bytes_ = 0;
  std::array<TupleTableSlot*, most_rows_in_group> slots_{};
};

}  // namespace kafka_stream
