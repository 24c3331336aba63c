#pragma once

#include <optional>
#include <vector>

#include "load/recompute.h"
#include "load/required.h"
#include "load/rounds.h"
#include "load/table.h"

namespace kafka_stream {

struct WriteRules {
  // The one that new partitions are recorded under.
  std::string stream;
  // False to refuse a row that would change a stored one.
  bool may_overwrite = true;
  // Such a transaction cannot be ended early, and its deferred constraints are not ours to fire.
  bool in_users_transaction = false;
  // True to insert without first looking for the keys. If one exists, that fails, and the writer starts to
  // look.
  bool expects_new_keys = false;
};

// Applies rows to a target by the stream's mode, as the current role. It lives within one connection to SPI.
//
// A row whose key exists becomes an UPDATE, and any other an INSERT. ON CONFLICT would do both at once, but
// refuses a row that lacks a NOT NULL column even when it is only to update, and fires triggers for both.
class Writer {
 public:
  Writer(const TargetTable& target, const StreamSpec& spec, const std::optional<Key>& key,
         RowBuilder& builder, const WriteRules& rules);

  // Why the row cannot be written, if that is plain before trying.
  std::optional<Error> find_fault(const Row& row) const { return required_.find_fault(row); }

  // Each applies all of the rows, runs `then`, and checks deferred constraints. If it throws, roll back.
  // Many messages at once may fail where each alone would not, but never succeed where one would not.
  void write_many(Rows rows);
  void write_message(Rows rows);

  // After write_many() has failed, the row that probably caused it, if that is known.
  const Row* suspect() {
    return message_in_progress_ != nullptr ? message_in_progress_ : table_.feed().row_in_progress();
  }
  // Call it after a failure. What follows may be slower, but its errors say all that can be known.
  void expect_errors() { table_.expect_errors(); }
  // Other rows that would probably fail as that one did.
  std::vector<const Row*> screen(const Error& refusal, Rows rows);
  // After write_message() has failed: throws, as a fault of the environment, if a default was the cause.
  void check_defaults(const Error& refusal, Rows rows);

  // How many of these rows one transaction should write. Each new version of a row makes the next one slower.
  size_t affordable(Rows rows) const;

  // Whether a key turned out to be stored already.
  bool has_met_stored_key() const { return has_met_stored_key_; }

  // Parses what it can without rows.
  void check() { table_.check(); }

 private:
  void write(Rows rows, bool is_alone);
  void write_run(Rows rows, bool is_alone);
  void move(const Row& from, const Row& to, bool is_alone);
  void truncate();
  void write_keyed(Rows rows, const Key& key, bool is_alone);
  bool expects_only_new_keys(Rows rows, const Key& key) const;
  // Returns how many keys it has found.
  size_t apply(Rows rows, bool is_alone);
  void update_found(Rows rows, bool is_alone);
  Sorted update(Rows rows);
  void insert(Rows rows, bool is_alone);
  void remove(Rows rows);
  void check_deferred();
  // A later message must not mend what a deferred constraint would have refused in an earlier one.
  void check_between_messages(bool is_alone);
  bool can_merge(Rows rows) const;

  const TargetTable& target_;
  const StreamSpec& spec_;
  const std::optional<Key>& key_;
  const WriteRules rules_;
  const size_t row_width_;
  Table table_;
  Recomputer recomputer_;
  RequiredValues required_;
  const Row* message_in_progress_ = nullptr;
  Arena arena_;
  bool has_met_stored_key_ = false;
  bool constraints_are_immediate_ = false;
};

}  // namespace kafka_stream
