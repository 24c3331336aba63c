#include "base/text.h"
#include "format/json.h"
#include "mapping/selector.h"
#include "oracle.h"
#include "target.h"

namespace kafka_stream::fuzz {
namespace {

std::string spell(const Path& path) {
  std::string text = "$";
  for (const PathStep& step : path) {
    text += concat('[',
                   step.kind == PathStep::Kind::Name    ? checked(Value::string(step.name))
                   : step.kind == PathStep::Kind::Index ? concat(step.index)
                                                        : "*",
                   ']');
  }
  return text;
}

std::string spell(const std::optional<Value>& output) {
  return output ? checked(*output) : "absent";
}

// A source, or else the name of a field and perhaps, after "=", that of its renamed column.
struct Column {
  explicit Column(std::string_view line) : names(split(line, '=')) {
    if (!line.starts_with('$') && !line.starts_with('@')) return;
    path = parse_source(line).path;
    require_success("a path in brackets", [&] {
      require(parse_source(spell(*path)).path == path, "a path changed on being spelt");
    });
  }

  std::vector<std::string_view> names;
  std::optional<Path> path;
};

class Selection {
 public:
  // Letters: p for positions, s to open strings, o to require objects.
  Selection(std::string_view letters, std::span<const Column> columns)
      : selector_(letters.find('p') != letters.npos) {
    selector_.set_opens_any_string(letters.find('s') != letters.npos);
    selector_.note_other_column("other");
    for (const Column& column : columns) {
      outputs_.push_back(column.path ? selector_.add_path(*column.path, "column")
                                     : selector_.add_name(column.names.front(), column.names.back()));
      if (column.path && letters.find('o') != letters.npos) selector_.require_objects_along(*column.path);
    }
  }

  // Each column's value, and then the rest.
  std::vector<std::string> select(const Value& record, Arena& arena) {
    selector_.select(record, arena);
    std::vector<std::string> results;
    for (const size_t output : outputs_) results.push_back(spell(selector_[output]));
    results.push_back(checked(selector_.rest(record, arena)));
    require(selector_.may_have_rest() || results.back() == "{}", "there is a rest where none may be");
    std::set<std::string> names;
    selector_.list_rest(record, arena, names);
    results.push_back(join(names, ","));
    return results;
  }

 private:
  Selector selector_;
  std::vector<size_t> outputs_;
};

void select_columns(Input& input, Arena& arena) {
  constexpr size_t most_columns = 16;
  const std::string_view letters = input.next();
  std::vector<Column> columns;
  for (const std::string_view line : split(input.next(), '\n')) {
    if (!line.empty() && columns.size() < most_columns) columns.emplace_back(line);
  }
  Selection used(letters, columns);
  while (!input.at_end()) {
    const Value record = parse_json(input.next(), arena);
    if (record.kind() != Kind::Record) return;
    const std::vector<std::string> results = used.select(record, arena);
    require_success("a record that was selected from", [&] {
      require_equal(join(results, "\n"), join(Selection(letters, columns).select(record, arena), "\n"),
                    "an earlier record changed a later one");
    });
    for (size_t i = 0; i < columns.size(); ++i) {
      if (!columns[i].path) continue;
      refusal_of([&] {
        require_equal(results[i], Selection(letters, {&columns[i], 1}).select(record, arena).front(),
                      "other columns changed a path's value");
      });
    }
  }
}

}  // namespace

Target paths() {
  return {"paths",
          select_columns,
          {{"", "$.a.b\n$.l[*].x\n$.l[1]\n$", R"({"a":{"b":1,"c":2},"l":[{"x":1},{"y":2},null]})",
            R"({"a":null,"l":[]})"},
           {"", "user_id\na_b_c\nold=new", R"({"userId":1,"a":{"b":{"c":2},"d":3},"NEW":4})",
            R"({"a":null,"old":1,"Other":2})"},
           {"s", "$[\"a b\"].c[*][*]\n$['d'][ 0 ]", R"({"a b":"{\"c\":[[1],[2,3]]}","d":"[1]"})"},
           {"s", "$.a.c", R"({"a":"{\"c\":1}"})"},
           {"po", "$[1]\n@key.\"k\".j\n@headers.a.b\n@offset", R"({"x":1,"k":{"j":2}})"}},
          concat(json_words, R"($. [*] [0] [" "] .a a_b A_B @key @source @headers @rest 4294967295)")};
}

}  // namespace kafka_stream::fuzz
