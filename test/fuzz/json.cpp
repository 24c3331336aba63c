#include "format/json.h"

#include <simdjson.h>

#include <algorithm>

#include "base/text.h"
#include "oracle.h"
#include "target.h"

namespace kafka_stream::fuzz {
namespace {

namespace dom = simdjson::dom;

bool is_same(const Value& ours, dom::element theirs) {
  switch (ours.kind()) {
    case Kind::Null: return theirs.is_null();
    case Kind::Boolean: return theirs.is_bool() && theirs.get_bool().value() == ours.truth();
    case Kind::Number:
      return theirs.is_number() &&
             theirs.get_double().value() == std::strtod(std::string(ours.text()).c_str(), nullptr);
    case Kind::String: return theirs.is_string() && theirs.get_string().value() == ours.text();
    case Kind::Array: {
      if (!theirs.is_array()) return false;
      const dom::array items = theirs.get_array().value();
      return items.size() == ours.items().size() &&
             std::equal(ours.items().begin(), ours.items().end(), items.begin(), is_same);
    }
    case Kind::Record: {
      if (!theirs.is_object()) return false;
      const dom::object members = theirs.get_object().value();
      return members.size() == ours.fields().size() &&
             std::equal(ours.fields().begin(), ours.fields().end(), members.begin(),
                        [](const Field& field, const dom::key_value_pair& member) {
                          return field.name == member.key && is_same(field.value, member.value);
                        });
    }
    default: return false;
  }
}

// We leave large numbers and bad Unicode for a column to judge.
bool is_tolerated(simdjson::error_code verdict, std::string_view text) {
  const auto has = [lower = lower_ascii(text)](std::string_view part) {
    return lower.find(part) != lower.npos;
  };
  constexpr size_t safe_digits = 18;
  // Older versions have no such code.
  if (std::string_view(simdjson::error_message(verdict)).starts_with("BIGINT_ERROR")) return true;
  if (verdict == simdjson::NUMBER_ERROR) return has("e") || text.size() > safe_digits;
  return verdict == simdjson::UTF8_ERROR || (verdict == simdjson::STRING_ERROR && has("\\ud"));
}

void compare_with_simdjson(std::string_view text, Arena& arena) {
  static dom::parser parser;
  dom::element theirs;
  const simdjson::padded_string padded(text);
  const simdjson::error_code verdict = parser.parse(padded).get(theirs);
  Value ours;
  if (const std::optional<Error> error = refusal_of([&] { ours = parse_json(text, arena); })) {
    // Newer versions skip a byte order mark, which we leave to the decoder.
    require(verdict != simdjson::SUCCESS || error->sqlstate == sqlstate::limit_exceeded ||
                text.starts_with("\xEF\xBB\xBF"),
            "valid JSON was refused");
    return;
  }
  require(verdict == simdjson::SUCCESS ? is_same(ours, theirs) : is_tolerated(verdict, text),
          concat("simdjson reads it otherwise: ", simdjson::error_message(verdict)));
  const std::string written = checked(ours);
  require_success("written JSON", [&] {
    require_equal(written, checked(parse_json(written, arena)), "JSON changed on being written and read");
  });
}

void read_message(Input& input, Arena& arena) {
  const std::string_view text = input.next();
  const std::string_view neighbour = input.next();
  compare_with_simdjson(text, arena);

  const Options options;
  const auto decoder = make_decoder(Format::Json, options);
  std::string padded = concat(text, neighbour);
  padded.append(Arena::padding, neighbour.empty() ? '}' : neighbour.back());
  require_equal(outcome(*decoder, text), outcome(*decoder, {padded.data(), text.size()}),
                "the bytes after a message changed it");
  decode(*decoder, text, arena);
}

}  // namespace

Target json() {
  return {"json",
          read_message,
          {{R"({"a":1,"b":[true,false,null,-0.5e+3,{}],"c":{"d":"x\n\u00e9\ud83d\ude00","":[[]]}})", "\"}"},
           {R"( [ {"a" : "é"} , {"\u0061" : 123456789012345678901234567890} ] )", "]"},
           {"{\"a\":\"\xFF\\ud800\"}\r\n{\"a\":2} {\"b\":[]}", ":1}"},
           {"\xEF\xBB\xBF{\"a\":1}"},
           {from_hex("00 00000001") + R"({"a":1})"},
           {concat(R"({"a":)", std::string(250, '['), std::string(250, ']'), '}')}},
          concat(json_words, "NaN Infinity \xEF\xBB\xBF \xFF\xFE \x1F\x8B")};
}

}  // namespace kafka_stream::fuzz
