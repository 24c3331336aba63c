#include "mapping/nested_names.h"

#include <algorithm>
#include <utility>

#include "mapping/field_matcher.h"

namespace kafka_stream {

void NestedNames::want(std::string_view name, size_t output) {
  std::string whole;
  fold_name(name, whole);
  bool has_parts = false;
  for (size_t end = name.find('_'); end != std::string_view::npos; end = name.find('_', end + 1)) {
    fold_name(name.substr(0, end), folded_);
    if (folded_.empty() || folded_ == whole) continue;
    spellings_[folded_].beneath.push_back(output);
    has_parts = true;
  }
  if (!has_parts) return;
  spellings_[whole].whole.push_back(output);
  outputs_.push_back(output);
}

void NestedNames::forget_found() {
  taken_.clear();
  opened_.clear();
  nulls_.clear();
}

std::optional<NestedNames::Ambiguity> NestedNames::find(std::span<const Field> fields,
                                                        std::span<std::optional<Value>> results) {
  for (const Field& field : fields) {
    if (field.value.kind() != Kind::Record && (objects_.empty() || !field.value.is_null())) continue;
    key_.clear();
    search(field, false, results);
  }
  for (const Spelling* spelling : nulls_) {
    for (const size_t output : spelling->beneath) {
      if (!results[output]) results[output] = Value();
    }
  }
  return std::exchange(ambiguity_, std::nullopt);
}

// `key_` has the names that lead to the field. Returns whether anything was taken.
bool NestedNames::search(const Field& field, bool is_nested, std::span<std::optional<Value>> results) {
  fold_name(field.name, folded_);
  key_ += folded_;
  const auto found = spellings_.find(key_);
  if (found == spellings_.end()) return false;
  const Spelling& spelling = found->second;
  const bool is_taken = is_nested && spelling.whole.size() == 1 && take(spelling.whole[0], field, results);
  if (spelling.beneath.empty()) return is_taken;
  if (field.value.is_null() && field.value.logical() != Logical::Unavailable &&
      (is_nested || objects_.contains(std::string(field.name))) &&
      std::find(nulls_.begin(), nulls_.end(), &spelling) == nulls_.end()) {
    nulls_.push_back(&spelling);
  }
  if (field.value.kind() != Kind::Record) return is_taken;
  const size_t length = key_.size();
  bool is_opened = false;
  for (const Field& part : field.value.fields()) {
    key_.resize(length);
    is_opened |= search(part, true, results);
  }
  if (is_opened) opened_.push_back(&field);
  return is_taken || is_opened;
}

bool NestedNames::take(size_t output, const Field& field, std::span<std::optional<Value>> results) {
  if (!results[output]) {
    results[output] = field.value;
    taken_.emplace_back(output, &field);
    return true;
  }
  for (const auto& [other_output, other] : taken_) {
    if (other_output == output) ambiguity_ = Ambiguity{output, other, &field};
  }
  return false;
}

bool NestedNames::took(const Field& field) const {
  return std::any_of(taken_.begin(), taken_.end(), [&](const auto& taken) { return taken.second == &field; });
}

bool NestedNames::took_part_of(const Field& field) const {
  return std::find(opened_.begin(), opened_.end(), &field) != opened_.end();
}

}  // namespace kafka_stream
