#include "infer/message_schemas.h"

#include <algorithm>

#include "base/json_output.h"
#include "base/text.h"
#include "base/transcoder.h"
#include "format/connect_json.h"
#include "format/frame.h"
#include "format/json.h"

namespace kafka_stream {

const DeclaredType* MessageSchemas::keep(std::string name, DeclaredType type) {
  const auto find = [&](std::string_view field) {
    return std::find_if(type.parts.begin(), type.parts.end(), [&](const DeclaredType& part) {
      return part.name == field && part.type != Datatype::Unknown;
    });
  };
  if (spec_.options.envelope != Envelope::None) {
    if (const auto flag = find("__deleted"); flag != type.parts.end()) {
      std::erase_if(type.parts, [](const DeclaredType& part) { return part.name == "__deleted"; });
    } else {
      const auto after = find("after");
      type = after == type.parts.end() ? DeclaredType{Datatype::Record} : DeclaredType(*after);
    }
  }
  return &known_.try_emplace(std::move(name), std::move(type)).first->second;
}

const DeclaredType* MessageSchemas::of(const Schema& schema) {
  return keep(concat(known_.size()), declared_type(schema, {}));
}

const DeclaredType* MessageSchemas::given() {
  if (spec_.format != Format::Avro || !spec_.options.avro_schema) return nullptr;
  if (!known_.empty()) return &known_.begin()->second;
  return keep({}, declared_type(*compile_avro({SchemaType::Avro, *spec_.options.avro_schema, {}}), {}));
}

const DeclaredType* MessageSchemas::of_wrapper(std::string_view bytes) {
  Arena arena;
  const std::string_view text = Transcoder(spec_.options.encoding).to_utf8(without_json_prefix(bytes), arena);
  if (text.find("\"payload\"") == std::string_view::npos) return nullptr;
  for (const Value& record : parse_json_objects(text, arena)) {
    const Value schema = member(record, "schema");
    if (!ConnectJson::may_be_wrapper(record) || !ConnectSchema::recognises(schema)) continue;
    std::string name;
    append_json(schema, name);
    const auto found = known_.find(name);
    return found != known_.end() ? &found->second : keep(std::move(name), declared_by_connect(schema));
  }
  return nullptr;
}

const DeclaredType* MessageSchemas::of(const Message& message) {
  if (!message.value || spec_.format == Format::Csv || spec_.format == Format::Raw) return nullptr;
  if (spec_.format == Format::Json) return spec_.options.unwrap ? of_wrapper(*message.value) : nullptr;
  if (const DeclaredType* type = given()) return type;
  std::optional<Frame> frame = find_frame(message, false);
  if (!frame || schemas_ == nullptr) return nullptr;
  std::vector<int32_t> indexes;
  if (spec_.format == Format::Protobuf) frame->take_indexes(indexes);
  std::string name = concat(message.topic, ' ', frame->id().describe(), ' ', join(indexes, " "));
  if (const auto found = known_.find(name); found != known_.end()) return &found->second;
  const auto schema = schemas_->find({frame->id(), message.topic, false, message.timestamp_ms});
  return schema ? keep(std::move(name), declared_type(*schema, indexes)) : nullptr;
}

}  // namespace kafka_stream
