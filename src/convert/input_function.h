#pragma once

#include "convert/target.h"

namespace kafka_stream::convert {

// A type's input function, looked up when it is first needed.
class InputFunction {
 public:
  InputFunction(Oid type, int32 typmod) : type_(type), typmod_(typmod) {}
  explicit InputFunction(const Target& target) : InputFunction(target.type, target.typmod) {}

  // `text` is in the database's encoding, and errors show `origin`.
  Datum read(std::string_view text, const Value& origin, Arena& arena);

 private:
  Oid type_;
  int32 typmod_;
  Oid parameter_ = InvalidOid;
  FmgrInfo function_{};
  MemoryContext context_ = CurrentMemoryContext;
};

}  // namespace kafka_stream::convert
