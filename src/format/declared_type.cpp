#include "format/declared_type.h"

#include <algorithm>

#include "base/members.h"
#include "format/avro_schema.h"
#include "format/protobuf_schema.h"

namespace kafka_stream {
namespace {

using enum Datatype;

Datatype avro_time(const AvroNode& node) {
  if (node.time == Logical::TimeOfDay) return Time;
  if (node.time == Logical::Instant) return Instant;
  return node.unit == TimeUnit::Days ? Date : Timestamp;
}

Datatype avro_datatype(const AvroNode& node) {
  if (node.connect) return datatype_of(node.connect);
  switch (node.logical) {
    case AvroLogical::Decimal:
    case AvroLogical::BigDecimal: return Numeric;
    case AvroLogical::Uuid: return Uuid;
    case AvroLogical::Duration: return Interval;
    case AvroLogical::Time: return avro_time(node);
    default: break;
  }
  switch (node.type) {
    case AvroType::Boolean: return Boolean;
    case AvroType::Int: return Integer;
    case AvroType::Long: return Bigint;
    case AvroType::Float: return Real;
    case AvroType::Double: return Double;
    case AvroType::Bytes:
    case AvroType::Fixed: return Bytes;
    case AvroType::String:
    case AvroType::Enum: return Text;
    case AvroType::Record: return Record;
    case AvroType::Array: return Array;
    case AvroType::Map: return Document;
    default: return Unknown;
  }
}

Datatype protobuf_datatype(const protobuf::FieldType& field) {
  using protobuf::Meaning;
  using protobuf::Type;
  switch (field.type) {
    case Type::Double: return Double;
    case Type::Float: return Real;
    case Type::Int32:
    case Type::Sint32:
    case Type::Sfixed32: return Integer;
    case Type::Uint64:
    case Type::Fixed64: return Numeric;
    case Type::Bool: return Boolean;
    case Type::String:
    case Type::Enum: return Text;
    case Type::Bytes: return Bytes;
    case Type::Group:
    case Type::Message: break;
    default: return Bigint;
  }
  switch (field.message->meaning) {
    case Meaning::None: return Record;
    case Meaning::Wrapper: {
      const protobuf::FieldType& wrapped = field.message->fields.front();
      return wrapped.is_repeated ? Document : protobuf_datatype(wrapped);
    }
    case Meaning::Timestamp: return Instant;
    case Meaning::Duration: return Interval;
    case Meaning::Date: return Date;
    case Meaning::TimeOfDay: return Time;
    case Meaning::BinaryDecimal:
    case Meaning::TextDecimal: return Numeric;
    default: return Document;
  }
}

Datatype connect_datatype(const Value& schema) {
  const ConnectType named = find_connect_type(member_text(schema, "name"), member(schema, "parameters"));
  if (named) return datatype_of(named);
  const std::string_view type = member_text(schema, "type");
  if (type == "int64") return Bigint;
  if (type.starts_with("int")) return Integer;
  if (type == "float") return Real;
  if (type == "double") return Double;
  if (type == "boolean") return Boolean;
  if (type == "string") return Text;
  if (type == "bytes") return Bytes;
  if (type == "struct") return Record;
  return type == "array" ? Array : Document;
}

// Turns a graph of types into a tree of bounded size.
class Unfolding {
 public:
  void add(const AvroNode& node, std::string_view name, DeclaredType& parent) {
    if (node.type == AvroType::Union) {
      for (const AvroNode* branch : node.branches) add(*branch, name, parent);
      return;
    }
    DeclaredType& added = add_part(avro_datatype(node), name, parent);
    enter(&node, added, [&] {
      if (added.type == Array) add(*node.items, {}, added);
      for (const AvroField& field : node.fields) add(*field.type, field.name, added);
    });
  }

  void add_fields(const protobuf::MessageType& message, DeclaredType& record) {
    enter(&message, record, [&] {
      for (const protobuf::FieldType& field : message.fields) {
        const bool is_list = field.is_repeated && !field.is_map();
        DeclaredType& parent = is_list ? add_part(Array, field.name, record) : record;
        DeclaredType& added = add_part(protobuf_datatype(field), field.name, parent);
        if (added.type == Record) add_fields(*field.message, added);
      }
    });
  }

  void add_connect(const Value& schema, DeclaredType& parent) {
    DeclaredType& added = add_part(connect_datatype(schema), member_text(schema, "field"), parent);
    enter(&added, added, [&] {
      if (added.type == Array) add_connect(member(schema, "items"), added);
      const Value fields = member(schema, "fields");
      if (added.type != Record || fields.kind() != Kind::Array) return;
      for (const Value& field : fields.items()) add_connect(field, added);
    });
  }

 private:
  static constexpr size_t most_levels = 10;
  static constexpr size_t most_bytes = size_t{4} << 20;

  DeclaredType& add_part(Datatype type, std::string_view name, DeclaredType& parent) {
    bytes_ += sizeof(DeclaredType) + name.size();
    return parent.parts.emplace_back(DeclaredType{type, {}, std::string(name)});
  }

  template <typename AddParts>
  void enter(const void* identity, DeclaredType& container, AddParts add_parts) {
    if (container.type != Record && container.type != Array) return;
    if (open_.size() == most_levels || bytes_ > most_bytes ||
        std::find(open_.begin(), open_.end(), identity) != open_.end()) {
      container.type = Document;
      return;
    }
    open_.push_back(identity);
    add_parts();
    open_.pop_back();
  }

  std::vector<const void*> open_;
  size_t bytes_ = 0;
};

// As the decoders make records of a datum. `datum` has a part for each type that it may be of.
DeclaredType as_record(const DeclaredType& datum) {
  DeclaredType record{Record};
  const auto add_fields = [&](const DeclaredType& from) {
    record.parts.insert(record.parts.end(), from.parts.begin(), from.parts.end());
  };
  for (const DeclaredType& branch : datum.parts) {
    if (branch.type == Record) {
      add_fields(branch);
    } else if (branch.type == Array && branch.parts.size() == 1 && branch.parts.front().type == Record) {
      add_fields(branch.parts.front());
    } else if (branch.type != Unknown && branch.type != Document) {
      record.parts.emplace_back(branch).name = "value";
    }
  }
  return record;
}

}  // namespace

DeclaredType declared_type(const Schema& schema, std::span<const int32_t> indexes) {
  DeclaredType root{Record};
  if (schema.type() == SchemaType::Avro) {
    Unfolding().add(dynamic_cast<const AvroSchema&>(schema).root(), {}, root);
    return as_record(root);
  }
  const auto& message = dynamic_cast<const protobuf::CompiledSchema&>(schema).message_at(indexes);
  if (message.meaning == protobuf::Meaning::None) Unfolding().add_fields(message, root);
  return root;
}

DeclaredType declared_by_connect(const Value& schema) {
  DeclaredType root;
  Unfolding().add_connect(schema, root);
  return as_record(root);
}

}  // namespace kafka_stream
