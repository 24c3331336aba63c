#pragma once

#include "pg/spi.h"

#include <optional>
#include <vector>

#include "base/arena.h"
#include "base/stream_spec.h"
#include "load/key.h"
#include "load/target.h"

namespace kafka_stream {

// The option `then`: statements that see the rows just written as the relation `batch`. It lives within one
// connection to SPI.
class FollowUp {
 public:
  FollowUp(const TargetTable& target, const StreamSpec& spec, const std::optional<Key>& key);

  // Parses the statements, and runs none.
  void check();

  void forget_rows();
  // Takes over what one of Statements has returned, which must last until run().
  void note_rows(const SPITupleTable& returned, Operation operation);
  // Shows the statements the last version of each key, unless that was deleted.
  void run();

 private:
  void check_columns_unchanged() const;
  void for_each_statement(const std::function<void(SPIPlanPtr, const std::string&)>& use);

  const TargetTable& target_;
  const StreamSpec& spec_;
  const std::optional<Key>& key_;
  EphemeralNamedRelation batch_ = nullptr;
  Arena arena_;
  std::vector<const Row*> rows_;
};

}  // namespace kafka_stream
