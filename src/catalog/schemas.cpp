#include "catalog/schemas.h"

namespace kafka_stream::catalog {

std::shared_ptr<SchemaSource> schemas_of(const Profile& /*profile*/) {
  return nullptr;
}

std::shared_ptr<SchemaSource> schemas_of(const Stream& stream) {
  return stream.profile ? schemas_of(read_profile(*stream.profile, stream.owner)) : nullptr;
}

}  // namespace kafka_stream::catalog
