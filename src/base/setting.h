#pragma once

#include <chrono>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "base/value.h"

namespace kafka_stream {

// Reads one value that a user set, or says what was expected. Numbers and booleans may be quoted.
class Setting {
 public:
  Setting(std::string label, const Value& value) : label_(std::move(label)), value_(value) {}

  std::string text() const;
  // An object or array, or a string that holds its text.
  std::string json() const;
  char character() const;
  bool boolean() const;
  int64_t integer(int64_t least, int64_t most) const;
  // Bytes, or with a unit: "8MB".
  int64_t bytes(int64_t least, int64_t most) const;
  // Milliseconds, or with a unit: "20ms", "2 seconds".
  std::chrono::milliseconds duration(std::chrono::milliseconds least, std::chrono::milliseconds most) const;
  // The index of the name that was given, in any letter case.
  size_t choice(std::span<const std::string_view> names) const;
  // An array of strings, or a single string.
  std::vector<std::string> texts() const;
  std::span<const Field> fields() const;

  Error invalid(std::string_view expected) const;

 private:
  std::string label_;
  Value value_;
};

// An error that suggests the nearest of the known names.
Error unknown_name(std::string_view what, std::string_view name, const std::vector<std::string_view>& known);

}  // namespace kafka_stream
