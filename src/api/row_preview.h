#pragma once

#include <string>
#include <vector>

#include "load/required.h"
#include "pg/spi.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace kafka_stream {

// What can be told of a row without writing it. It lives within one connection to SPI, in a subtransaction
// that is rolled back.
class RowPreview {
 public:
  // `target` must outlive this. Typed messages have no key, offset or the like to judge a row by.
  RowPreview(const TargetTable& target, const StreamSpec& spec, bool messages_are_typed);

  // The row as a JSON object, without the columns that only a write can fill. Throws what a NOT NULL or a
  // CHECK constraint would.
  std::string describe(const Row& row);

 private:
  struct Formula {
    ExprState* state;
    std::vector<size_t> inputs;
    std::string constraint;  // Of a check.
    size_t column;           // Of a generated column.
  };

  Formula compile(Node* expression, std::string constraint, size_t column);
  NullableDatum evaluate(const Formula& formula);
  std::vector<bool> fill_slot(const Row& row);
  void generate(std::vector<bool>& is_known);
  void check(const std::vector<bool>& is_known);
  std::string to_json(const std::vector<bool>& is_known, Operation operation);

  const TargetTable& target_;
  const bool always_inserts_;
  const RequiredValues required_;
  std::vector<bool> has_known_default_;
  std::vector<bool> is_never_known_;
  bool lacks_metadata_ = false;
  std::string table_name_;
  std::vector<Formula> generated_;
  std::vector<Formula> checks_;
  TupleTableSlot* slot_ = nullptr;
  EState* executor_ = nullptr;
  SPIPlanPtr to_json_ = nullptr;
};

}  // namespace kafka_stream
