// libprotobuf's DescriptorPool is not used, since it refuses what registries accept and Confluent's converter
// writes: options from files that are not at hand, names that differ only in case, and defaults in proto3.
#include <algorithm>
#include <numeric>
#include <set>
#include <string>
#include <unordered_map>

#include "base/json_output.h"
#include "base/text.h"
#include "format/protobuf_file.h"
#include "format/protobuf_values.h"

namespace kafka_stream::protobuf {
namespace {

using google::protobuf::DescriptorProto;
using google::protobuf::EnumDescriptorProto;
using google::protobuf::FieldDescriptorProto;

constexpr size_t max_schema_bytes = size_t{16} << 20;
constexpr size_t max_files = 1000;
constexpr size_t max_declarations = 100'000;
constexpr size_t max_name_bytes = 512;

bool is_map_entry(const MessageType& type) {
  const auto is_part = [&type](uint32_t position) {
    return type.fields[position].number == position + 1 && !type.fields[position].is_repeated;
  };
  return type.fields.size() == 2 && is_part(0) && is_part(1) && type.fields[0].message == nullptr &&
         type.fields[0].type != Type::Bytes;
}

void index_fields(MessageType& type) {
  const auto number_at = [&type](uint32_t position) { return type.fields[position].number; };
  type.by_number.resize(type.fields.size());
  std::iota(type.by_number.begin(), type.by_number.end(), 0);
  std::sort(type.by_number.begin(), type.by_number.end(),
            [&](uint32_t left, uint32_t right) { return number_at(left) < number_at(right); });
  std::set<uint32_t> numbers;
  std::set<std::string_view> names;
  for (const FieldType& field : type.fields) {
    if (numbers.insert(field.number).second && names.insert(field.name).second) continue;
    throw invalid_schema(concat("field ", in_quotes(field.name), " of ", in_quotes(type.name),
                                " repeats the name or number of another"));
  }
}

}  // namespace

class Compiler {
 public:
  explicit Compiler(CompiledSchema& schema) : schema_(schema) {}

  void compile(const SchemaText& text) {
    size_t bytes = text.text.size();
    for (const SchemaText::Reference& reference : text.references) bytes += reference.text.size();
    if (bytes > max_schema_bytes || text.references.size() > max_files)
      throw schema_too_large(concat("has more than 16 MiB or ", max_files, " references"));

    for (const SchemaText::Reference& reference : text.references) {
      try {
        add_file(reference.name, parse_file(reference.text));
      } catch (Error& error) {
        error.message += concat(", in ", in_quotes(reference.name));
        throw;
      }
    }
    schema_.top_level_ = add_file({}, parse_file(text.text));
  }

 private:
  struct Symbol {
    size_t file;
    const MessageType* message;
    const EnumType* enumeration;
  };

  // The file that is being added.
  struct Unit {
    size_t number;
    bool is_proto3;
    std::set<size_t> visible_files;
    std::vector<std::pair<MessageType*, const DescriptorProto*>> messages;
  };

  // The files that importing `path` makes visible. One that is missing may serve only options.
  const std::set<size_t>& exports_of(const std::string& path) {
    if (!exports_.contains(path)) {
      if (const std::optional<File> file = find_built_in_file(path)) add_file(path, *file);
    }
    static const std::set<size_t> none;
    const auto found = exports_.find(path);
    return found != exports_.end() ? found->second : none;
  }

  std::vector<const MessageType*> add_file(const std::string& path, const File& file) {
    Unit unit{file_count_++, file.syntax() == "proto3", {}, {}};
    unit.visible_files = {unit.number};
    std::set<size_t> exported{unit.number};
    const std::set<int> public_imports(file.public_dependency().begin(), file.public_dependency().end());
    for (int i = 0; i < file.dependency_size(); ++i) {
      count_declaration();
      const std::set<size_t>& files = exports_of(file.dependency(i));
      unit.visible_files.insert(files.begin(), files.end());
      if (public_imports.contains(i)) exported.insert(files.begin(), files.end());
    }
    exports_[path] = std::move(exported);

    for (const EnumDescriptorProto& proto : file.enum_type()) declare_enum(file.package(), proto, unit);
    std::vector<const MessageType*> top_level;
    for (const DescriptorProto& proto : file.message_type())
      top_level.push_back(declare_message(file.package(), proto, unit));
    for (const auto& [type, proto] : unit.messages) define_message(*type, *proto, unit);
    return top_level;
  }

  void count_declaration() {
    if (++declaration_count_ > max_declarations)
      throw schema_too_large(concat("has more than ", max_declarations, " declarations"));
  }

  std::string_view keep_name(std::string_view scope, std::string_view name) {
    count_declaration();
    if (scope.size() + name.size() >= max_name_bytes)
      throw schema_too_large(concat("has a name of more than ", max_name_bytes, " bytes"));
    return schema_.text_.copy(concat(scope, scope.empty() ? "" : ".", name));
  }

  void add_symbol(std::string_view name, const Symbol& symbol) {
    std::vector<Symbol>& namesakes = symbols_[name];
    if (!namesakes.empty() && namesakes.back().file == symbol.file)
      throw invalid_schema(concat("type ", in_quotes(name), " is declared twice"));
    namesakes.push_back(symbol);
  }

  void declare_enum(std::string_view scope, const EnumDescriptorProto& proto, const Unit& unit) {
    EnumType& type = schema_.enums_.emplace_back();
    type.name = keep_name(scope, proto.name());
    add_symbol(type.name, {unit.number, nullptr, &type});
    for (const auto& value : proto.value()) {
      const std::string_view symbol = keep_name({}, value.name());
      type.symbols.emplace(value.number(),
                           type.name == "google.protobuf.NullValue" ? Value() : Value::string(symbol));
      type.numbers.emplace(symbol, value.number());
    }
  }

  const MessageType* declare_message(std::string_view scope, const DescriptorProto& proto, Unit& unit) {
    MessageType& type = schema_.messages_.emplace_back();
    type.name = keep_name(scope, proto.name());
    add_symbol(type.name, {unit.number, &type, nullptr});
    schema_.by_name_[type.name] = &type;
    unit.messages.emplace_back(&type, &proto);
    for (const EnumDescriptorProto& nested : proto.enum_type()) declare_enum(type.name, nested, unit);
    for (const DescriptorProto& nested : proto.nested_type())
      type.nested.push_back(declare_message(type.name, nested, unit));
    return &type;
  }

  const Symbol* find_symbol(std::string_view name, const Unit& unit) const {
    const auto namesakes = symbols_.find(name);
    if (namesakes == symbols_.end()) return nullptr;
    const auto found =
        std::find_if(namesakes->second.rbegin(), namesakes->second.rend(),
                     [&unit](const Symbol& symbol) { return unit.visible_files.contains(symbol.file); });
    return found != namesakes->second.rend() ? &*found : nullptr;
  }

  // A relative name is looked up from the innermost scope outwards.
  const Symbol& resolve(std::string_view scope, std::string_view name, const Unit& unit) const {
    if (name.starts_with('.')) {
      scope = {};
      name.remove_prefix(1);
    }
    while (!scope.empty() && name.size() <= max_name_bytes) {
      if (const Symbol* symbol = find_symbol(concat(scope, '.', name), unit)) return *symbol;
      const size_t dot = scope.rfind('.');
      scope = scope.substr(0, dot != std::string_view::npos ? dot : 0);
    }
    if (const Symbol* symbol = find_symbol(name, unit)) return *symbol;
    throw invalid_schema(concat("type ", in_quotes(name), " is not defined"))
        .with_hint("Import the file that defines it, and register the schema with a reference to that file.");
  }

  FieldType make_field(const MessageType& owner, const FieldDescriptorProto& proto, const Unit& unit) {
    FieldType field;
    field.name = keep_name({}, proto.name());
    if (proto.number() <= 0 || (!proto.has_type() && !proto.has_type_name()))
      throw invalid_schema(concat("field ", in_quotes(field.name), " lacks a type or a positive number"));
    field.number = static_cast<uint32_t>(proto.number());
    field.is_repeated = proto.label() == FieldDescriptorProto::LABEL_REPEATED;
    field.is_required = proto.label() == FieldDescriptorProto::LABEL_REQUIRED;
    field.type = proto.has_type() ? static_cast<Type>(proto.type()) : Type::Message;
    if (field.type == Type::Message || field.type == Type::Group || field.type == Type::Enum) {
      const Symbol& symbol = resolve(owner.name, proto.type_name(), unit);
      field.message = symbol.message;
      field.enumeration = symbol.enumeration;
      if (field.type != Type::Group || symbol.message == nullptr)
        field.type = symbol.message != nullptr ? Type::Message : Type::Enum;
    }
    return field;
  }

  void define_message(MessageType& type, const DescriptorProto& proto, const Unit& unit) {
    const bool is_entry = proto.options().map_entry();
    std::map<int, uint32_t> oneofs;
    for (const FieldDescriptorProto& field_proto : proto.field()) {
      const auto position = static_cast<uint32_t>(type.fields.size());
      FieldType& field = type.fields.emplace_back(make_field(type, field_proto, unit));
      type.text_bytes += field.name.size();
      if (field.is_repeated || field_proto.proto3_optional()) continue;
      if (field_proto.has_oneof_index()) {
        field.oneof = oneofs.emplace(field_proto.oneof_index(), position).first->second;
      } else if (field.message == nullptr && (unit.is_proto3 || is_entry)) {
        field.unset = zero_value(field, schema_.text_);
      } else if (field.message == nullptr && field_proto.has_default_value()) {
        field.unset = declared_default(field, field_proto.default_value(), schema_.text_);
      }
      if (field.unset.kind() == Kind::String || field.unset.kind() == Kind::Bytes) {
        // Escapes can make it six times as long in a column.
        std::string json;
        append_json(field.unset, json);
        type.text_bytes += json.size();
      }
    }
    index_fields(type);
    type.meaning = is_entry && is_map_entry(type) ? Meaning::MapEntry : find_meaning(type);
  }

  CompiledSchema& schema_;
  std::unordered_map<std::string_view, std::vector<Symbol>> symbols_;
  std::map<std::string, std::set<size_t>> exports_;
  size_t file_count_ = 0;
  size_t declaration_count_ = 0;
};

}  // namespace kafka_stream::protobuf

namespace kafka_stream {

std::shared_ptr<const Schema> compile_protobuf(const SchemaText& schema) {
  auto compiled = std::make_shared<protobuf::CompiledSchema>();
  protobuf::Compiler(*compiled).compile(schema);
  return compiled;
}

}  // namespace kafka_stream
