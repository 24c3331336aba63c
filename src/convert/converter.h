#pragma once

#include "pg/server.h"

#include <memory>
#include <optional>

#include "base/arena.h"
#include "base/options.h"
#include "base/value.h"

namespace kafka_stream {

// What the mapping says about the numbers of one column.
struct ColumnRules {
  TimeUnit unit = TimeUnit::None;
  // A converter sets this, with `unit`, when the first plausible value fixes the unit.
  bool unit_inferred = false;
  std::optional<int> scale;
  // Nobody chose the type, so nobody has agreed to lose a leading zero or a time of day by it.
  bool type_inferred = false;
};

// Turns Values into Datums of one type, with its modifier and domain constraints applied.
class Converter {
 public:
  virtual ~Converter() = default;

  // The Datum lives in `arena` or the current memory context, and never points into `value`. A value that
  // does not fit throws an Error with the value, the cause and the remedy; the caller adds the column.
  // The session's TimeZone and DateStyle must be the stream's.
  virtual NullableDatum convert(const Value& value, Arena& arena) = 0;

  // Whether this array, found inside another, is one element of the type and not a further dimension.
  virtual bool takes_whole(const Value& /*array*/) const { return false; }
};

// For use within the current transaction. `rules`, `options` and the current memory context must outlive
// the converter.
std::unique_ptr<Converter> make_converter(Oid type, int32 typmod, ColumnRules& rules, const Options& options);

}  // namespace kafka_stream
