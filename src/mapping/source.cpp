#include "mapping/source.h"

#include <algorithm>
#include <array>

#include "base/arena.h"
#include "base/message.h"
#include "base/setting.h"
#include "format/json.h"
#include "mapping/field_matcher.h"

namespace kafka_stream {
namespace {

// In the order of the enumeration.
constexpr std::array<std::string_view, 12> origin_names{"$",          "@key",    "@value",     "@topic",
                                                        "@partition", "@offset", "@timestamp", "@headers",
                                                        "@rest",      "@op",     "@source",    "@tombstone"};

PathStep name_step(std::string_view name) {
  return {PathStep::Kind::Name, std::string(name)};
}

class SourceParser {
 public:
  explicit SourceParser(std::string_view text) : text_(text), rest_(trim(text)) {}

  Source parse() {
    Source source{take_origin(), {}};
    // Header names often have dots, and header values have no parts.
    if (source.origin == Origin::Headers && rest_.size() > 1 && take('.')) {
      source.path.push_back(name_step(rest_));
      return source;
    }
    while (!rest_.empty()) {
      source.path.push_back(take_step());
      if (source.path.size() > max_nesting_depth)
        throw invalid("It has more steps than a message has levels.");
    }
    if (source.path.empty() || source.origin == Origin::Record || source.origin == Origin::Key ||
        source.origin == Origin::EventSource)
      return source;
    const bool is_one_name = source.path.size() == 1 && source.path.front().kind == PathStep::Kind::Name;
    if (source.origin == Origin::Headers && is_one_name) return source;
    throw invalid("Only $, @key and @source take a path, and @headers one name.");
  }

 private:
  Error invalid(std::string why) const {
    return Error(sqlstate::invalid_parameter, concat("invalid source ", in_quotes(text_)))
        .with_detail(std::move(why))
        .with_hint(R"(Write a source such as $.name, $.a.b, $["a b"][0], $.items[*].id or @offset.)");
  }

  bool take(char wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_until(std::string_view ends) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(ends));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  Origin take_origin() {
    if (take('$')) return Origin::Record;
    if (!rest_.starts_with('@')) throw invalid("A source starts with $ or @.");
    const std::string_view name = take_until(".[");
    const auto* found = std::find(origin_names.begin(), origin_names.end(), name);
    if (found == origin_names.end()) {
      throw unknown_name("source", name, {origin_names.begin() + 1, origin_names.end()});
    }
    return static_cast<Origin>(found - origin_names.begin());
  }

  PathStep take_step() {
    if (take('.')) return rest_.starts_with('"') ? take_quoted_name() : take_plain_name();
    if (!take('[')) throw invalid(concat("A dot or a bracket must come before ", in_quotes(rest_), "."));
    rest_ = trim(rest_);
    PathStep step = rest_.starts_with('"') || rest_.starts_with('\'') ? take_quoted_name() : take_subscript();
    rest_ = trim(rest_);
    if (!take(']')) throw invalid("A bracket is not closed.");
    return step;
  }

  PathStep take_plain_name() {
    const std::string_view name = take_until(".[");
    if (name.empty()) throw invalid("A name must follow each dot.");
    if (name.find_first_of("*?()]\"' \t\r\n") != std::string_view::npos) {
      throw invalid(concat("If ", in_quotes(name), " is a name, it must be in quotes and brackets."));
    }
    return name_step(name);
  }

  // In double quotes it is a JSON string; in single quotes it has no escapes.
  PathStep take_quoted_name() {
    const char quote = rest_.front();
    size_t end = 1;
    while (end < rest_.size() && rest_[end] != quote) end += quote == '"' && rest_[end] == '\\' ? 2 : 1;
    if (end >= rest_.size()) throw invalid("A quote is not closed.");
    const std::string_view quoted = rest_.substr(0, end + 1);
    rest_.remove_prefix(quoted.size());
    if (quote == '\'') return name_step(quoted.substr(1, end - 1));
    try {
      Arena arena;
      return name_step(parse_json(quoted, arena).text());
    } catch (const Error&) {
      throw invalid("A name in double quotes must be a valid JSON string.");
    }
  }

  PathStep take_subscript() {
    const std::string_view subscript = trim(take_until("]"));
    if (subscript == "*") return {PathStep::Kind::Each, {}};
    if (const auto index = parse_integer<uint32_t>(subscript)) return {PathStep::Kind::Index, {}, *index};
    throw invalid("Brackets hold a quoted name, a position from 0, or *.");
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

Source parse_source(std::string_view text) {
  return SourceParser(text).parse();
}

std::optional<Origin> find_message_part(std::string_view column) {
  std::string folded;
  fold_name(column, folded);
  for (auto origin = static_cast<size_t>(Origin::Key); origin <= static_cast<size_t>(Origin::Headers);
       ++origin) {
    const std::string_view name = origin_names.at(origin).substr(1);
    if (folded == name || folded == concat("kafka", name)) return static_cast<Origin>(origin);
  }
  return std::nullopt;
}

}  // namespace kafka_stream
