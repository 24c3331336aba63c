#pragma once

#include "convert/target.h"

namespace kafka_stream::convert {

// Reads the text of a composite or a range. The server's readers hand each part straight to its input
// function, which would get round our rules for dates, numbers and text.
class LiteralReader {
 public:
  LiteralReader(const Value& literal, const Target& target, Arena& arena);

  // Skips white space, and then `word` in any letter case if it is next.
  bool take(std::string_view word);
  void expect(std::string_view word);
  void expect_end();

  // The part before the next of `ends` that is not quoted: Untyped text, or null if nothing at all is there.
  Value take_part(std::string_view ends);

 private:
  Error malformed(std::string_view cause) const;

  const Value& literal_;
  const Target& target_;
  std::string_view rest_;
  char* unquoted_;  // Where the next part goes.
};

}  // namespace kafka_stream::convert
