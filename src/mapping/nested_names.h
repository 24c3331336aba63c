#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/value.h"

namespace kafka_stream {

// Finds the nested fields whose paths spell columns' names, as `address` and `zip` spell `address_zip`.
class NestedNames {
 public:
  struct Ambiguity {
    size_t output;
    const Field* first;
    const Field* second;
  };

  void want(std::string_view name, size_t output);
  // A top-level field that is known to be an object, so that a null there is a null in all its parts.
  void note_object(std::string_view name) { objects_.emplace(name); }

  // The outputs whose names have more than one word.
  const std::vector<size_t>& outputs() const { return outputs_; }

  // Sets those of `results` that are absent and can be found.
  std::optional<Ambiguity> find(std::span<const Field> fields, std::span<std::optional<Value>> results);
  void forget_found();

  // What the last search did with a field of its record.
  bool took(const Field& field) const;
  bool took_part_of(const Field& field) const;

 private:
  // The first words of one or more names, folded.
  struct Spelling {
    std::vector<size_t> whole;    // The outputs whose names have no more words than these.
    std::vector<size_t> beneath;  // The others.
  };

  bool search(const Field& field, bool is_nested, std::span<std::optional<Value>> results);
  bool take(size_t output, const Field& field, std::span<std::optional<Value>> results);

  std::unordered_map<std::string, Spelling> spellings_;
  std::unordered_set<std::string> objects_;
  std::vector<size_t> outputs_;

  std::string key_;
  std::string folded_;
  std::vector<std::pair<size_t, const Field*>> taken_;
  std::vector<const Field*> opened_;
  std::vector<const Spelling*> nulls_;
  std::optional<Ambiguity> ambiguity_;
};

}  // namespace kafka_stream
