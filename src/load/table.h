#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "load/follow_up.h"
#include "load/row_feed.h"
#include "load/statements.h"

namespace kafka_stream {

// Rows that a statement found or changed, and the rest, each in their order.
struct Sorted {
  std::vector<const Row*> hit;
  std::vector<const Row*> missed;
};

// The single statements that writing is made of. Each takes rows that have no key twice. It lives within one
// connection to SPI, and after an error the caller rolls back.
class Table {
 public:
  Table(const TargetTable& target, const StreamSpec& spec, const std::optional<Key>& key);

  void insert(Rows rows, bool resolving_conflicts);
  Sorted update(Rows rows);
  void remove(Rows rows);
  void remove_all();
  // With `to_update`, it locks them, and misses those that a policy would not let it update.
  Sorted find(Rows rows, bool to_update = false);

  // Calls `use` with each row whose key exists and these stored columns of it, which last until finish().
  void read_stored(Rows rows, const std::vector<size_t>& columns,
                   const std::function<void(size_t row, std::span<const NullableDatum>)>& use);

  // Citus's quickest insert drops the SQLSTATE of a node's error. From now on, one that keeps it is used.
  void expect_errors() { expects_errors_ = true; }

  // These go round the statements of one subtransaction. Finishing runs `then`.
  void begin();
  void finish();

  // Parses what it can without rows.
  void check();

  const Statements& statements() const { return statements_; }
  RowFeed& feed() { return feed_; }

 private:
  struct Part;
  using Text = std::function<std::string()>;

  // `sql` is called only for a name that is new. Null if it gives no statement.
  SPIPlanPtr plan(const std::string& name, const Text& sql, const std::vector<pg::Parameter>& bounds);
  // These return what the statement returned, if anything.
  SPITupleTable* run(const std::string& name, const Text& sql, Rows rows,
                     const std::vector<pg::Parameter>& bounds);
  SPITupleTable* run_join(const std::string& name, const Text& sql, Rows rows);
  SPITupleTable* select(Rows rows, const std::vector<size_t>& columns, bool locks);
  // Divides rows among the statements that will change or lock them. It may leave out those not stored.
  std::vector<Part> parts_to_change(Rows rows);
  std::vector<Part> parts_by_chunk(Rows rows);
  static Sorted sort_out(Rows rows, const std::vector<Part>& parts,
                         const std::function<SPITupleTable*(Rows)>& ask,
                         const std::function<void(SPITupleTable*)>& dispose);
  void dispose_of(SPITupleTable* returned, Operation operation);

  const TargetTable& target_;
  const bool has_follow_up_;
  const Statements statements_;
  RowFeed feed_;
  FollowUp follow_up_;
  // A plan kept for longer than a batch could read the wrong column after DDL.
  std::map<std::string, SPIPlanPtr> plans_;
  bool expects_errors_ = false;
  SPIPlanPtr select_indexes_ = nullptr;
  std::vector<SPITupleTable*> kept_results_;
};

}  // namespace kafka_stream
