#pragma once

#include "fdw/row_encoder.h"

namespace kafka_stream::fdw {

// For a table that the caller has locked. The process keeps encoders until the catalog changes, as a trigger
// starts a statement for every row.
std::shared_ptr<RowEncoder> encoder_for(Oid relation);

}  // namespace kafka_stream::fdw
