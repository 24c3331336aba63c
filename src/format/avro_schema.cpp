#include "format/avro_schema.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "base/error.h"
#include "base/members.h"
#include "base/text.h"
#include "format/avro_reader.h"
#include "format/json.h"

namespace kafka_stream {
namespace {

constexpr size_t most_schema_bytes = size_t{8} << 20;
constexpr size_t most_nodes = 100'000;
// A namespace is repeated in every name inside it.
constexpr size_t longest_name = 1024;

// In the order of AvroType.
constexpr std::array<std::string_view, 8> primitives{"null",  "boolean", "int",   "long",
                                                     "float", "double",  "bytes", "string"};

struct TimeType {
  std::string_view name;
  AvroType base;
  Logical time;
  TimeUnit unit;
};

constexpr auto time_types = std::to_array<TimeType>({
    {"date", AvroType::Int, Logical::LocalTimestamp, TimeUnit::Days},
    {"time-millis", AvroType::Int, Logical::TimeOfDay, TimeUnit::Millis},
    {"time-micros", AvroType::Long, Logical::TimeOfDay, TimeUnit::Micros},
    {"timestamp-millis", AvroType::Long, Logical::Instant, TimeUnit::Millis},
    {"timestamp-micros", AvroType::Long, Logical::Instant, TimeUnit::Micros},
    {"timestamp-nanos", AvroType::Long, Logical::Instant, TimeUnit::Nanos},
    {"local-timestamp-millis", AvroType::Long, Logical::LocalTimestamp, TimeUnit::Millis},
    {"local-timestamp-micros", AvroType::Long, Logical::LocalTimestamp, TimeUnit::Micros},
    {"local-timestamp-nanos", AvroType::Long, Logical::LocalTimestamp, TimeUnit::Nanos},
});

// Negative for all but a whole number from 0 up.
int32_t count_of(const Value& value) {
  return value.kind() == Kind::Number ? parse_integer<int32_t>(value.text()).value_or(-1) : -1;
}

bool read_decimal(const Value& json, AvroNode& node) {
  const Value stated_scale = member(json, "scale");
  const int32_t scale = stated_scale.is_null() ? 0 : count_of(stated_scale);
  const int32_t precision = count_of(member(json, "precision"));
  if (precision < 1 || scale < 0 || scale > precision) return false;
  const double digits_in_fixed = (8 * static_cast<double>(node.size) - 1) * std::log10(2);
  if (node.type == AvroType::Fixed ? precision > digits_in_fixed : node.type != AvroType::Bytes) return false;
  node.precision = precision;
  node.scale = scale;
  return true;
}

AvroLogical read_logical(const Value& json, AvroNode& node) {
  const std::string_view name = member_text(json, "logicalType");
  const auto is_fixed = [&](size_t size) { return node.type == AvroType::Fixed && node.size == size; };
  if (name.empty()) return AvroLogical::None;
  if (name == "decimal" && read_decimal(json, node)) return AvroLogical::Decimal;
  if (name == "big-decimal" && node.type == AvroType::Bytes) return AvroLogical::BigDecimal;
  if (name == "uuid" && (node.type == AvroType::String || is_fixed(16))) return AvroLogical::Uuid;
  if (name == "duration" && is_fixed(12)) return AvroLogical::Duration;
  for (const TimeType& type : time_types) {
    if (type.name != name || type.base != node.type) continue;
    node.time = type.time;
    node.unit = type.unit;
    return AvroLogical::Time;
  }
  return AvroLogical::Ignored;
}

void annotate(const Value& json, AvroNode& node) {
  // A decimal with no parameters has its scale beside its logical type.
  const Value parameters = member(json, "connect.parameters");
  node.connect =
      find_connect_type(member_text(json, "connect.name"), parameters.is_null() ? json : parameters);
  node.logical = node.connect ? AvroLogical::Ignored : read_logical(json, node);
}

std::string qualified(std::string_view name, std::string_view space) {
  if (name.starts_with('.')) return std::string(name.substr(1));
  if (space.empty() || name.find('.') != std::string_view::npos) return std::string(name);
  return concat(space, '.', name);
}

// Reads only what decoding by the writer's schema needs: no defaults, aliases or rules for spelling names.
// The limit on JSON's nesting bounds its recursion.
class Parser {
 public:
  explicit Parser(Arena& arena) : arena_(arena) {}

  // The names that `text` defines serve the texts after it.
  const AvroNode* parse_text(std::string_view text) {
    bytes_ += text.size();
    if (bytes_ > most_schema_bytes) throw too_large(concat("it has more than ", most_schema_bytes, " bytes"));
    defined_here_.clear();
    Arena json;
    return parse(parse_json(text, json), {});
  }

 private:
  static Error too_large(std::string problem) { return {sqlstate::limit_exceeded, std::move(problem)}; }

  Error invalid(std::string_view problem) const {
    return {sqlstate::invalid_parameter,
            field_.empty() ? std::string(problem) : concat(problem, ", in field ", in_quotes(field_))};
  }

  Value required(const Value& json, std::string_view name, Kind kind) const {
    const Value value = member(json, name);
    if (value.kind() == kind) return value;
    throw invalid(concat(in_quotes(name), " must be ", kind == Kind::Array ? "an array" : "a string"));
  }

  AvroNode& new_node(AvroType type) {
    if (++node_count_ > most_nodes) throw too_large(concat("it has more than ", most_nodes, " types"));
    AvroNode& node = *std::construct_at(arena_.allocate_array<AvroNode>(1));
    node.type = type;
    return node;
  }

  const AvroNode* parse_attribute(const Value& json, std::string_view name, std::string_view space) {
    const Value type = member(json, name);
    if (type.is_null()) throw invalid(concat(in_quotes(name), " is missing"));
    return parse(type, space);
  }

  const AvroNode* parse(const Value& json, std::string_view space) {
    if (json.kind() == Kind::Array) return parse_union(json.items(), space);
    if (json.kind() != Kind::String && json.kind() != Kind::Record) {
      throw invalid(R"(a type must be an object, an array or a name in quotes, such as "null")");
    }
    const Value type = json.kind() == Kind::String ? json : member(json, "type");
    if (type.kind() != Kind::String) return parse_attribute(json, "type", space);

    AvroNode* node = nullptr;
    const auto* primitive = std::find(primitives.begin(), primitives.end(), type.text());
    if (primitive != primitives.end()) {
      node = &new_node(static_cast<AvroType>(primitive - primitives.begin()));
    } else if (json.kind() == Kind::Record) {
      node = parse_complex(type.text(), json, space);
    }
    if (node == nullptr) return find(type.text(), space);
    annotate(json, *node);
    return node;
  }

  // Null if `type` is not the word for one.
  AvroNode* parse_complex(std::string_view type, const Value& json, std::string_view space) {
    if (type == "record" || type == "error") return parse_record(json, space);
    if (type == "enum") return parse_enum(json, space);
    if (type == "fixed") {
      AvroNode& node = define(AvroType::Fixed, json, space);
      const int32_t size = count_of(member(json, "size"));
      if (size < 0)
        throw invalid(concat("fixed ", in_quotes(node.name), R"( needs a whole number as "size")"));
      node.size = size;
      return &node;
    }
    if (type != "array" && type != "map") return nullptr;
    AvroNode& node = new_node(type == "map" ? AvroType::Map : AvroType::Array);
    node.items = parse_attribute(json, type == "map" ? "values" : "items", space);
    return &node;
  }

  const AvroNode* parse_union(std::span<const Value> types, std::string_view space) {
    std::vector<const AvroNode*> branches;
    for (const Value& type : types) {
      branches.push_back(parse(type, space));
      if (branches.back()->type == AvroType::Union) throw invalid("a union is directly inside another");
    }
    AvroNode& node = new_node(AvroType::Union);
    node.branches = arena_.copy(std::span<const AvroNode* const>(branches));
    return &node;
  }

  AvroNode* parse_record(const Value& json, std::string_view space) {
    AvroNode& node = define(AvroType::Record, json, space);
    const size_t dot = node.name.rfind('.');
    const std::string_view own_space = node.name.substr(0, dot == std::string_view::npos ? 0 : dot);
    const std::string_view outer_field = field_;
    std::vector<AvroField> fields;
    std::set<std::string_view> names;
    for (const Value& field : required(json, "fields", Kind::Array).items()) {
      const std::string_view attribute =
          find_member(field, avro_true_name) != nullptr ? avro_true_name : "name";
      const std::string_view name = arena_.copy(required(field, attribute, Kind::String).text());
      if (!names.insert(name).second) {
        throw invalid(concat("record ", in_quotes(node.name), " has two fields named ", in_quotes(name)));
      }
      field_ = name;
      fields.push_back({name, parse_attribute(field, "type", own_space)});
      field_ = outer_field;
      node.size += name.size();
    }
    node.fields = arena_.copy(std::span<const AvroField>(fields));
    return &node;
  }

  AvroNode* parse_enum(const Value& json, std::string_view space) {
    AvroNode& node = define(AvroType::Enum, json, space);
    std::vector<std::string_view> symbols;
    std::span<const Value> listed = required(json, "symbols", Kind::Array).items();
    const Value originals = member(json, avro_true_symbols);
    if (originals.kind() == Kind::Array && originals.items().size() == listed.size())
      listed = originals.items();
    for (const Value& symbol : listed) {
      if (symbol.kind() != Kind::String) throw invalid("an enum's symbols must be strings");
      symbols.push_back(arena_.copy(symbol.text()));
    }
    node.symbols = arena_.copy(std::span<const std::string_view>(symbols));
    return &node;
  }

  AvroNode& define(AvroType type, const Value& json, std::string_view space) {
    if (const Value own = member(json, "namespace"); own.kind() == Kind::String) space = own.text();
    const std::string name = qualified(required(json, "name", Kind::String).text(), space);
    if (name.size() > longest_name) throw too_large(concat("a name has more than ", longest_name, " bytes"));
    AvroNode& node = new_node(type);
    node.name = arena_.copy(name);
    // Two references may well spell out the same type, so only a repeat within one text is a fault.
    if (!defined_here_.insert(node.name).second) throw invalid(concat(in_quotes(name), " is defined twice"));
    named_[node.name] = &node;
    return node;
  }

  const AvroNode* find(std::string_view name, std::string_view space) const {
    const std::string full_name = qualified(name, space);
    auto found = named_.find(full_name);
    // Java writes a name that has no namespace in this way, even inside one.
    if (found == named_.end()) found = named_.find(name);
    if (found == named_.end()) throw invalid(concat("type ", in_quotes(full_name), " is not defined"));
    return found->second;
  }

  Arena& arena_;
  std::map<std::string_view, const AvroNode*> named_;
  std::set<std::string_view> defined_here_;
  std::string_view field_;  // The innermost that is being read.
  size_t node_count_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

AvroSchema::AvroSchema(const SchemaText& schema) {
  Parser parser(nodes_);
  const auto parse = [&parser](std::string_view text, std::string_view which) {
    try {
      return parser.parse_text(text);
    } catch (Error& error) {
      error.message = concat("invalid Avro schema", which, ": ", error.message);
      throw;
    }
  };
  for (const auto& [name, text] : schema.references) parse(text, concat(" of reference ", in_quotes(name)));
  root_ = parse(schema.text, "");
}

Value AvroSchema::read(std::string_view datum, std::span<const int32_t> indexes, Arena& arena) const {
  return read_avro(*root_, datum, !indexes.empty(), arena);
}

std::shared_ptr<const Schema> compile_avro(const SchemaText& schema) {
  return std::make_shared<const AvroSchema>(schema);
}

}  // namespace kafka_stream
