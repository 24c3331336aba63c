#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/message.h"
#include "base/stream_spec.h"
#include "format/declared_type.h"
#include "format/schema_source.h"

namespace kafka_stream {

// Finds what messages' schemas say of their rows.
class MessageSchemas {
 public:
  // `spec` must outlive this, and so must `schemas`, which may be null.
  MessageSchemas(const StreamSpec& spec, SchemaSource* schemas) : spec_(spec), schemas_(schemas) {}

  // For a message that has been decoded. Null if it has no schema. Under an envelope, it describes the row
  // and not the event. It lasts as long as this does. Throws as SchemaSource::find does.
  const DeclaredType* of(const Message& message);

  // For a schema that no message has named. Of Protobuf's message types, it takes the first.
  const DeclaredType* of(const Schema& schema);

  // That of the option `avro_schema`, or null.
  const DeclaredType* given();

 private:
  const DeclaredType* of_wrapper(std::string_view bytes);
  const DeclaredType* keep(std::string name, DeclaredType type);

  const StreamSpec& spec_;
  SchemaSource* schemas_;
  std::map<std::string, DeclaredType> known_;
};

}  // namespace kafka_stream
