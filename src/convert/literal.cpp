#include "convert/literal.h"

namespace kafka_stream::convert {

LiteralReader::LiteralReader(const Value& literal, const Target& target, Arena& arena)
    : literal_(literal),
      target_(target),
      rest_(trim(literal.text())),
      unquoted_(arena.allocate(rest_.size())) {}

bool LiteralReader::take(std::string_view word) {
  rest_ = trim(rest_);
  if (lower_ascii(rest_.substr(0, word.size())) != word) return false;
  rest_.remove_prefix(word.size());
  return true;
}

void LiteralReader::expect(std::string_view word) {
  if (!take(word)) throw malformed(concat(in_quotes(word), " was expected"));
}

void LiteralReader::expect_end() {
  if (!rest_.empty()) throw malformed("the end was expected");
}

Value LiteralReader::take_part(std::string_view ends) {
  const auto at_end = [&] { return !rest_.empty() && ends.find(rest_.front()) != std::string_view::npos; };
  const auto next = [&] {
    if (rest_.empty()) throw malformed("more was expected");
    const char byte = rest_.front();
    rest_.remove_prefix(1);
    return byte;
  };
  if (at_end()) return {};
  const char* start = unquoted_;
  for (bool quoted = false; quoted || !at_end();) {
    const char byte = next();
    if (byte == '\\' || (byte == '"' && quoted && rest_.starts_with('"'))) {
      *unquoted_++ = next();
    } else if (byte == '"') {
      quoted = !quoted;
    } else {
      *unquoted_++ = byte;
    }
  }
  return Value::untyped({start, static_cast<size_t>(unquoted_ - start)});
}

Error LiteralReader::malformed(std::string_view cause) const {
  return target_.refuse(sqlstate::invalid_text, literal_,
                        concat(cause, rest_.empty() ? " at its end" : concat(" at ", in_quotes(rest_))));
}

}  // namespace kafka_stream::convert
