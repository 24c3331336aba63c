#include "rows/renaming.h"

#include "pg/server.h"

#include <algorithm>
#include <cstring>

#include "pg/encoding.h"
#include "pg/guard.h"

extern "C" {
#include "nodes/nodeFuncs.h"
#include "nodes/parsenodes.h"
#include "parser/parser.h"
#include "utils/builtins.h"
}

namespace kafka_stream {
namespace {

struct Search {
  const char* name;
  Bitmapset* locations;
};

bool find_references(Node* node, void* context) {
  if (node == nullptr) return false;
  auto* search = static_cast<Search*>(context);
  if (IsA(node, ColumnRef)) {
    const ColumnRef* reference = castNode(ColumnRef, node);
    if (list_length(reference->fields) == 1 && IsA(linitial(reference->fields), String) &&
        std::strcmp(strVal(linitial(reference->fields)), search->name) == 0) {
      search->locations = bms_add_member(search->locations, reference->location);
    }
    return false;
  }
#if PG_VERSION_NUM >= 160000
  return raw_expression_tree_walker(node, find_references, context);
#else
  const auto walker = reinterpret_cast<bool (*)()>(reinterpret_cast<void (*)()>(find_references));
  return raw_expression_tree_walker(node, walker, context);
#endif
}

// The length of the name at the start of `text`, or 0 if it is spelled with Unicode escapes.
size_t spelled_length(const char* text, const std::string& name) {
  if (text[0] != '"') return pg_strncasecmp(text, "U&\"", 3) == 0 ? 0 : name.size();
  return name.size() + std::count(name.begin(), name.end(), '"') + 2;
}

}  // namespace

std::string with_column_renamed(const std::string& sql, const std::string& old_name,
                                const std::string& new_name) {
  std::string text = pg::to_server(sql);
  const std::string from = pg::to_server(old_name);
  const std::string to = pg::to_server(new_name);
  Search search{from.c_str(), nullptr};
  const char* quoted = pg::call([&] {
    find_references(linitial_node(RawStmt, raw_parser(text.c_str(), RAW_PARSE_PLPGSQL_EXPR))->stmt, &search);
    return quote_identifier(to.c_str());
  });
  for (int at = -1; (at = bms_prev_member(search.locations, at)) >= 0;) {
    const size_t length = spelled_length(text.c_str() + at, from);
    if (length == 0) continue;
    // A quoted name needs no space between it and a keyword, so it stays quoted.
    const bool needs_quotes = text[at] == '"' && quoted[0] != '"';
    text.replace(at, length, needs_quotes ? '"' + to + '"' : quoted);
  }
  return pg::from_server(text);
}

}  // namespace kafka_stream
