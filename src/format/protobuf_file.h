#pragma once

#include <google/protobuf/descriptor.pb.h>

#include <optional>
#include <string_view>

#include "base/error.h"

namespace kafka_stream::protobuf {

using File = google::protobuf::FileDescriptorProto;

Error invalid_schema(std::string_view cause);
Error schema_too_large(std::string_view cause);

// `text` is .proto source, or a descriptor in base64. Type names are left as written, and options are not
// interpreted, except for defaults and map_entry. Nested types are ordered as message indexes count them.
File parse_file(std::string_view text);

// A file that registries let a schema import without a reference.
std::optional<File> find_built_in_file(std::string_view path);

}  // namespace kafka_stream::protobuf
