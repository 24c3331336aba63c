#include "format/json.h"

#include <simdjson.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "base/error.h"
#include "base/message.h"
#include "base/sanitizer.h"
#include "base/text.h"
#include "format/json_token.h"

namespace kafka_stream {
namespace {

namespace ondemand = simdjson::ondemand;
using json_token::Malformed;

static_assert(Arena::padding >= simdjson::SIMDJSON_PADDING);

// Buffers that are kept between texts, so that a small one needs no malloc.
struct Workspace {
  static constexpr size_t largest_text_kept = size_t{1} << 20;

  ondemand::parser parser;
  // The members so far of every container that is open.
  std::vector<Field> fields;
  std::vector<Value> items;
};

std::string_view skip_spaces(std::string_view text) {
  while (!text.empty() && json_token::is_space(text.front())) text.remove_prefix(1);
  return text;
}

Error too_many_values() {
  return Error(sqlstate::limit_exceeded, concat("JSON has more than ", max_json_values, " values"))
      .with_hint("Send its records in several messages.");
}

// Reads one object or array, and visits all of it: simdjson validates only what is visited.
class Reader {
 public:
  Reader(Workspace& workspace, Arena& arena) : workspace_(workspace), arena_(arena) {}

  // Takes the container off the start of `text`, with the whitespace after it.
  Value take(std::string_view& text) {
    text_ = text;
    indexed_ = text.data();
    simdjson::error_code error = index();
    if (error == simdjson::UTF8_ERROR) {
      index_without_high_bytes();
      error = index();
    }
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    if (error != simdjson::SUCCESS) return take_cut_out(text);

    Value value;
    if (text.front() == '{') {
      ondemand::object object;
      if (document_.get_object().get(object) != simdjson::SUCCESS) return take_cut_out(text);
      value = read_object(object, 1);
    } else {
      ondemand::array array;
      if (document_.get_array().get(array) != simdjson::SUCCESS) return take_cut_out(text);
      value = read_array(array, 1);
    }
    const char* rest = nullptr;
    const bool at_end = document_.current_location().get(rest) != simdjson::SUCCESS;
    // The padding is not blank, and simdjson may have taken a closing bracket from it.
    if (!at_end && rest >= indexed_ + text.size()) fail_near(rest, "the brackets do not match");
    text.remove_prefix(at_end ? text.size() : rest - indexed_);
    return value;
  }

 private:
  simdjson::error_code index() {
    unpoison(indexed_ + text_.size(), Arena::padding);
    return workspace_.parser.iterate(indexed_, text_.size(), text_.size() + Arena::padding).get(document_);
  }

  // Invalid UTF-8 matters only in a field that a column takes. So simdjson is shown a stand-in of the same
  // shape, while strings still come from the text itself.
  void index_without_high_bytes() {
    char* stand_in = arena_.allocate(text_.size());
    std::replace_copy_if(
        text_.begin(), text_.end(), stand_in, [](char byte) { return (byte & 0x80) != 0; }, '?');
    indexed_ = stand_in;
  }

  // simdjson refused the text as a whole without saying where. The fault may lie after the first container.
  Value take_cut_out(std::string_view& text) {
    std::string_view container = text.substr(0, json_token::container_length(text));
    text = skip_spaces(text.substr(container.size()));
    if (text.empty()) throw Malformed{&container.back(), "the brackets and quotes do not match"};
    return take(container);
  }

  const char* original(const char* indexed) const { return text_.data() + (indexed - indexed_); }

  [[noreturn]] void fail_near(const char* indexed, std::string_view problem) const {
    json_token::container_length(text_);  // Being cut short explains more than its symptom does.
    throw Malformed{original(indexed), problem};
  }

  [[noreturn]] void fail_here(std::string_view problem) {
    const char* location = nullptr;
    const bool known = document_.current_location().get(location) == simdjson::SUCCESS;
    fail_near(known ? location : indexed_ + text_.size(), problem);
  }

  static void check_depth(int depth) {
    if (depth <= max_nesting_depth) return;
    throw Error(sqlstate::limit_exceeded,
                concat("JSON is nested more than ", max_nesting_depth, " levels deep"));
  }

  template <typename T>
  std::span<const T> pop_members(std::vector<T>& stack, size_t first) {
    const std::span<const T> members = arena_.copy(std::span<const T>(stack).subspan(first));
    stack.resize(first);
    return members;
  }

  Value read_object(ondemand::object& object, int depth) {
    check_depth(depth);
    const size_t first = workspace_.fields.size();
    for (auto member : object) {
      if (member.error() != simdjson::SUCCESS) {
        fail_here(R"(an object must be "name": value pairs with commas between them)");
      }
      ondemand::field& field = member.value_unsafe();
      const std::string_view name = read_name(original(field.key().raw()));
      const Value value = read_value(field.value(), depth);
      Field::append(workspace_.fields, name, value);
    }
    return Value::record(pop_members(workspace_.fields, first));
  }

  Value read_array(ondemand::array& array, int depth) {
    check_depth(depth);
    const size_t first = workspace_.items.size();
    for (auto element : array) {
      ondemand::value item;
      if (element.get(item) != simdjson::SUCCESS) fail_here("expected a comma or the end of the array");
      const Value value = read_value(item, depth);
      workspace_.items.push_back(value);
    }
    return Value::array(pop_members(workspace_.items, first));
  }

  // Indexing has shown that every string in the text is closed.
  std::string_view read_name(const char* start) {
    if (start > text_.data() + text_.size()) fail_near(indexed_ + text_.size(), "expected a name");
    bool escaped = false;
    const char* end = start;
    for (; *end != '"'; ++end) {
      if (*end != '\\') continue;
      escaped = true;
      ++end;
    }
    const std::string_view name(start, end - start);
    return escaped ? json_token::unescape(name, arena_) : name;
  }

  Value read_value(ondemand::value& value, int depth) {
    if (++value_count_ > max_json_values) throw too_many_values();
    std::string_view token = value.raw_json_token();
    if (token.data() >= indexed_ + text_.size()) fail_near(token.data(), "expected a value");
    if (token.front() == '{') {
      ondemand::object object;
      if (value.get_object().get(object) != simdjson::SUCCESS) fail_here("expected an object");
      return read_object(object, depth + 1);
    }
    if (token.front() == '[') {
      ondemand::array array;
      if (value.get_array().get(array) != simdjson::SUCCESS) fail_here("expected an array");
      return read_array(array, depth + 1);
    }
    while (json_token::is_space(token.back())) token.remove_suffix(1);
    if (token.front() == '"') {
      // Left unconsumed, a string before a colon would be skipped as a name, and its value with it.
      if (value.get_raw_json_string().error() != simdjson::SUCCESS) fail_here("expected a string");
      const std::string_view text(original(token.data()) + 1, token.size() - 2);
      const bool escaped = text.find('\\') != std::string_view::npos;
      return Value::string(escaped ? json_token::unescape(text, arena_) : text);
    }
    if (json_token::is_number(token)) return Value::number({original(token.data()), token.size()});
    if (token == "true") return Value::boolean(true);
    if (token == "false") return Value::boolean(false);
    if (token == "null") return {};
    fail_near(token.data(), "expected a number, a string in double quotes, true, false or null");
  }

  Workspace& workspace_;
  Arena& arena_;
  ondemand::document document_;
  std::string_view text_;
  size_t value_count_ = 0;
  const char* indexed_ = nullptr;  // The start of what simdjson reads: the text or its stand-in.
};

Error describe(const Malformed& fault, std::string_view text) {
  constexpr size_t excerpt_length = 40;
  const size_t offset = std::clamp<ptrdiff_t>(fault.at - text.data(), 0, std::ssize(text));
  Error error(sqlstate::invalid_json, concat("invalid JSON at byte ", offset + 1, ": ", fault.problem));
  if (offset == text.size()) {
    error.detail = "The text ends there.";
  } else {
    const std::string_view there = clip(text.substr(offset), excerpt_length);
    error.detail =
        concat("The text there is ", in_quotes(there.substr(0, there.find_first_of("\r\n", 1))), ".");
    if (there.starts_with("NaN") || there.starts_with("Infinity") || there.starts_with("-Infinity")) {
      error.hint = "JSON has no such number. Have the producer put it in quotes.";
    }
  }
  return error;
}

// Runs `read` with a Reader. Faults are reported by their place in `text`.
template <typename Read>
auto with_reader(std::string_view text, Arena& arena, Read read) {
  thread_local Workspace kept;
  std::unique_ptr<Workspace> temporary;
  if (text.size() > Workspace::largest_text_kept) temporary = std::make_unique<Workspace>();
  Workspace& workspace = temporary ? *temporary : kept;
  workspace.fields.clear();
  workspace.items.clear();
  Reader reader(workspace, arena);
  try {
    return read(reader, workspace);
  } catch (const Malformed& fault) {
    throw describe(fault, text);
  }
}

void require_end(std::string_view rest) {
  if (!rest.empty()) throw Malformed{rest.data(), "unexpected text after the end of the value"};
}

}  // namespace

Value parse_json(std::string_view text, Arena& arena) {
  const std::string_view start = skip_spaces(text);
  const bool is_container = start.starts_with('{') || start.starts_with('[');
  // simdjson has a separate interface for scalar documents; brackets round one avoid it.
  const std::string_view copy = is_container ? arena.copy(text) : arena.copy(concat('[', text, ']'));
  return with_reader(is_container ? copy : copy.substr(1, text.size()), arena, [&](Reader& reader, auto&) {
    std::string_view rest = skip_spaces(copy);
    const Value value = reader.take(rest);
    require_end(rest);
    if (is_container) return value;
    if (value.items().size() != 1) throw Malformed{copy.data(), "expected exactly one value"};
    return value.items().front();
  });
}

std::span<const Value> parse_json_objects(std::string_view text, Arena& arena) {
  return with_reader(text, arena, [&](Reader& reader, Workspace& workspace) {
    std::string_view rest = skip_spaces(text);
    const Value first = reader.take(rest);
    if (first.kind() == Kind::Array) {
      require_end(rest);
      return first.items();
    }
    workspace.items.push_back(first);
    while (rest.starts_with('{')) {
      // Cut out, or each object would index all that follows it again.
      std::string_view object = rest.substr(0, json_token::container_length(rest));
      rest = skip_spaces(rest.substr(object.size()));
      if (workspace.items.size() >= max_json_values) throw too_many_values();
      const Value next = reader.take(object);
      require_end(object);
      workspace.items.push_back(next);
    }
    require_end(rest);
    return arena.copy(std::span<const Value>(workspace.items));
  });
}

}  // namespace kafka_stream
