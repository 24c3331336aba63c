#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/value.h"

namespace kafka_stream {

// A name in lower case, without underscores, spaces or hyphens. `folded` is overwritten.
void fold_name(std::string_view name, std::string& folded);

// Finds wanted names among a record's fields. It remembers the last record's names, as the next usually has
// the same ones in the same order.
class FieldMatcher {
 public:
  static constexpr uint32_t none = UINT32_MAX;

  enum class Fit : uint8_t { NewName, Folded, Exact };  // From worst to best.

  struct Match {
    uint32_t field = none;
    uint32_t rival = none;  // Another field that fits as well, which makes the match ambiguous.
    Fit fit = Fit::NewName;
  };

  // Each returns a slot; they count from 0, and asking again gives the same one.
  uint32_t want_exactly(std::string_view name);
  // Failing a field of this very name, one that folds alike and fits no other column. Failing that too,
  // one that fits nothing but the name to which the column has been renamed.
  uint32_t want_column(std::string_view name, std::string_view new_name = {});
  // A column that takes no field by name. A field that fits it is not meant for a similar column.
  void note_other_column(std::string_view name);
  // Unless it is wanted already, wanting this name exactly will not keep it from a renamed column.
  void note_spare(std::string_view name);

  // Returns whether the names differ from the last record's.
  bool match(std::span<const Field> fields);
  const Match& operator[](uint32_t slot) const { return matches_[slot]; }
  // Whether the last record had a field that no slot took.
  bool leaves_any() const { return leaves_any_; }

  void forget_last_record() { remembers_ = false; }

 private:
  struct Name {
    uint32_t exact_slot = none;
    uint32_t column_slot = none;
    bool is_column = false;
    bool is_spare = false;
  };

  Name& add_column(std::string_view name);
  uint32_t add_slot(uint32_t& slot);
  bool has_last_names(std::span<const Field> fields) const;
  void match_field(std::string_view name, uint32_t field);
  void offer(uint32_t slot, uint32_t field, Fit fit);

  std::unordered_map<std::string, Name> names_;
  std::unordered_map<std::string, const Name*> folded_columns_;  // Null where several columns fold alike.
  std::unordered_map<std::string, uint32_t>
      folded_new_names_;  // Their slots, or none where several fold alike.
  std::vector<Match> matches_;
  std::string key_;
  std::vector<bool> is_taken_;
  bool leaves_any_ = false;

  bool remembers_ = false;
  std::string last_names_;  // Back to back.
  std::vector<uint32_t> last_lengths_;
};

}  // namespace kafka_stream
