#include "base/error.h"
#include "format/schema.h"

namespace kafka_stream {

std::shared_ptr<const Schema> compile_avro(const SchemaText& /*schema*/) {
  throw Error(sqlstate::not_supported, "Avro is not supported yet");
}

}  // namespace kafka_stream
