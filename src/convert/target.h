#pragma once

#include "convert/converter.h"

#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "pg/guard.h"

// What the converters share. Nothing outside this directory needs it.
namespace kafka_stream::convert {

// The type that values are converted to, and the settings that say how.
struct Target {
  Oid type;
  int32 typmod;
  ColumnRules& rules;
  const Options& options;
  bool in_composite = false;

  // An element, attribute, bound or base type of this one.
  Target part(Oid part_type, int32 part_typmod) const {
    return {part_type, part_typmod, rules, options, in_composite};
  }

  Error refuse(std::string_view code, const Value& value, std::string_view cause) const;
  Error out_of_range(const Value& value, std::string_view code = sqlstate::out_of_range) const;
  // For a kind of value that the type never takes.
  Error wrong_kind(const Value& value) const;
};

// The base of every converter for which a null is simply NULL.
class TypeConverter : public Converter {
 public:
  explicit TypeConverter(const Target& target) : target_(target) {}

  NullableDatum convert(const Value& value, Arena& arena) final {
    if (value.is_null()) return {0, true};
    return {to_datum(value, arena), false};
  }

 protected:
  virtual Datum to_datum(const Value& value, Arena& arena) = 0;

  const Target target_;
};

using ConverterPtr = std::unique_ptr<Converter>;

ConverterPtr converter_for(const Target& target);

ConverterPtr make_boolean(const Target& target);
ConverterPtr make_integer(const Target& target);
ConverterPtr make_float(const Target& target);
ConverterPtr make_numeric(const Target& target);
ConverterPtr make_money(const Target& target);
ConverterPtr make_text(const Target& target);
ConverterPtr make_name(const Target& target);
ConverterPtr make_bytea(const Target& target);
ConverterPtr make_uuid(const Target& target);
ConverterPtr make_timestamp(const Target& target);  // Dates too.
ConverterPtr make_time(const Target& target);
ConverterPtr make_interval(const Target& target);
ConverterPtr make_json(const Target& target);
ConverterPtr make_jsonb(const Target& target);
ConverterPtr make_array(const Target& target, Oid element_type);
ConverterPtr make_composite(const Target& target);
ConverterPtr make_range(const Target& target);
ConverterPtr make_multirange(const Target& target);
ConverterPtr make_other(const Target& target);

std::string retype_hint(std::string_view type);
// For a value that an inferred type would take only with a loss.
std::string keep_or_accept(std::string_view type);

// A value as an error message shows it.
std::string show(const Value& value);

// Makes one of the server's own errors show the value, and only a readable amount of it.
void mention(const Value& value, Error& error);

// Calls into PostgreSQL about `value`.
template <typename Function>
auto call_about(const Value& value, Function function) {
  try {
    return pg::call(function);
  } catch (Error& error) {
    mention(value, error);
    throw;
  }
}

// Call on entering each level of a nested value.
inline void check_depth() {
  if (stack_is_too_deep()) pg::call(check_stack_depth);
}

// A varlena with room for `size` bytes.
inline char* allocate_varlena(size_t size, Arena& arena) {
  char* varlena = arena.allocate(VARHDRSZ + size);
  SET_VARSIZE(varlena, VARHDRSZ + size);
  return varlena;
}

inline Datum copy_to_varlena(std::string_view bytes, Arena& arena) {
  char* varlena = allocate_varlena(bytes.size(), arena);
  bytes.copy(varlena + VARHDRSZ, bytes.size());
  return PointerGetDatum(varlena);
}

}  // namespace kafka_stream::convert
