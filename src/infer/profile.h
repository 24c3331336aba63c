#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/options.h"
#include "format/declared_type.h"

namespace kafka_stream {

class Datatypes {
 public:
  Datatypes(std::initializer_list<Datatype> types = {}) {
    for (const Datatype type : types) add(type);
  }

  void add(Datatype type) { bits_ |= type == Datatype::Unknown ? 0 : 1U << static_cast<unsigned>(type); }
  bool empty() const { return bits_ == 0; }
  bool has(Datatype type) const { return has_any({type}); }
  bool has_any(Datatypes others) const { return (bits_ & others.bits_) != 0; }
  bool are_among(Datatypes others) const { return !empty() && (bits_ & ~others.bits_) == 0; }

 private:
  uint32_t bits_ = 0;
};

// What has been learnt of one place in the records.
struct FieldProfile {
  void declare(const DeclaredType& type, int depth = 0);
  // `has_schema` means that the value's type has been declared, if its place has.
  void observe(const Value& value, bool has_schema, const Options& options, int depth = 0);
  // For CSV, where a name may come twice.
  void observe_line(const Value& record, const Options& options);

  const FieldProfile* find(std::string_view field_name) const;
  // Whether the names of its fields are data.
  bool is_map() const;

  std::string name;
  std::optional<size_t> position;  // In a CSV line.
  bool has_namesake = false;

  Datatypes types;
  bool is_declared = false;
  bool has_quoted_word = false;  // Such as "NaN", which leaves numbers numbers, and is otherwise text.
  size_t occurrences = 0;
  size_t longest = 0;
  std::optional<std::string> example;

  // Of its values as times. Zero counts for neither.
  TimeUnit unit = TimeUnit::None;
  bool has_other_than_times = false;

  std::unique_ptr<FieldProfile> items;
  std::vector<std::unique_ptr<FieldProfile>> fields;
  bool has_more_fields = false;
  size_t records = 0;
  size_t widest_record = 0;

 private:
  FieldProfile* field(std::string_view field_name, int depth);
  FieldProfile& item();
  void observe_scalar(const Value& value, const Options& options);

  std::map<std::string, FieldProfile*, std::less<>> by_name_;
};

}  // namespace kafka_stream
