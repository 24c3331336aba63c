#include "mapping/field_matcher.h"

#include <algorithm>
#include <clocale>
#include <cwctype>

namespace kafka_stream {
namespace {

// Takes one character of two bytes, which covers the Latin, Greek, Cyrillic and Armenian alphabets.
bool fold_two_byte_letter(std::string_view text, std::string& folded) {
  if (text.size() < 2 || (text[0] & 0xE0) != 0xC0 || (text[1] & 0xC0) != 0x80) return false;
  // Not the server's locale: a match must not depend on the database.
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (unicode == nullptr) return false;
  const wint_t lower = towlower_l((text[0] & 0x1F) << 6 | (text[1] & 0x3F), unicode);
  if (lower < 0x80 || lower >= 0x800) return false;
  folded += {static_cast<char>(0xC0 | lower >> 6), static_cast<char>(0x80 | (lower & 0x3F))};
  return true;
}

}  // namespace

void fold_name(std::string_view name, std::string& folded) {
  folded.clear();
  for (size_t i = 0; i < name.size(); ++i) {
    const char byte = name[i];
    if (byte >= 'A' && byte <= 'Z') {
      folded += static_cast<char>(byte - 'A' + 'a');
    } else if ((byte & 0x80) != 0 && fold_two_byte_letter(name.substr(i), folded)) {
      ++i;
    } else if (byte != '_' && byte != ' ' && byte != '-') {
      folded += byte;
    }
  }
}

uint32_t FieldMatcher::add_slot(uint32_t& slot) {
  if (slot == none) {
    slot = static_cast<uint32_t>(matches_.size());
    matches_.emplace_back();
  }
  return slot;
}

FieldMatcher::Name& FieldMatcher::add_column(std::string_view name) {
  Name& entry = names_[std::string(name)];
  if (entry.is_column) return entry;
  entry.is_column = true;
  fold_name(name, key_);
  const auto [position, is_first] = folded_columns_.try_emplace(key_, &entry);
  if (!is_first) position->second = nullptr;
  return entry;
}

uint32_t FieldMatcher::want_exactly(std::string_view name) {
  return add_slot(names_[std::string(name)].exact_slot);
}

uint32_t FieldMatcher::want_column(std::string_view name, std::string_view new_name) {
  const uint32_t slot = add_slot(add_column(name).column_slot);
  if (new_name.empty() || new_name == name) return slot;
  fold_name(new_name, key_);
  const auto [position, is_first] = folded_new_names_.try_emplace(key_, slot);
  if (!is_first) position->second = none;
  return slot;
}

void FieldMatcher::note_other_column(std::string_view name) {
  add_column(name);
}

void FieldMatcher::note_spare(std::string_view name) {
  names_.try_emplace(std::string(name), Name{.is_spare = true});
}

bool FieldMatcher::has_last_names(std::span<const Field> fields) const {
  if (!remembers_ || fields.size() != last_lengths_.size()) return false;
  const char* last = last_names_.data();
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].name != std::string_view(last, last_lengths_[i])) return false;
    last += last_lengths_[i];
  }
  return true;
}

bool FieldMatcher::match(std::span<const Field> fields) {
  if (has_last_names(fields)) return false;
  remembers_ = false;
  last_names_.clear();
  last_lengths_.clear();
  std::fill(matches_.begin(), matches_.end(), Match{});
  for (const Field& field : fields) {
    match_field(field.name, static_cast<uint32_t>(last_lengths_.size()));
    last_names_ += field.name;
    last_lengths_.push_back(static_cast<uint32_t>(field.name.size()));
  }
  is_taken_.assign(fields.size(), false);
  for (const Match& match : matches_) {
    if (match.field != none) is_taken_[match.field] = true;
  }
  leaves_any_ = std::find(is_taken_.begin(), is_taken_.end(), false) != is_taken_.end();
  remembers_ = true;
  return true;
}

void FieldMatcher::match_field(std::string_view name, uint32_t field) {
  key_ = name;
  const auto named = names_.find(key_);
  if (named != names_.end()) {
    offer(named->second.exact_slot, field, Fit::Exact);
    offer(named->second.column_slot, field, Fit::Exact);
    if (named->second.is_column) return;
  }
  if (folded_columns_.empty()) return;
  fold_name(name, key_);
  if (const auto folded = folded_columns_.find(key_); folded != folded_columns_.end()) {
    if (folded->second != nullptr) offer(folded->second->column_slot, field, Fit::Folded);
  } else if (const auto renamed = folded_new_names_.find(key_); renamed != folded_new_names_.end()) {
    if (named == names_.end() || named->second.is_spare) offer(renamed->second, field, Fit::NewName);
  }
}

void FieldMatcher::offer(uint32_t slot, uint32_t field, Fit fit) {
  if (slot == none) return;
  Match& match = matches_[slot];
  if (match.field == none || fit > match.fit) {
    match = {field, none, fit};
  } else if (fit == match.fit) {
    match.rival = field;
  }
}

}  // namespace kafka_stream
