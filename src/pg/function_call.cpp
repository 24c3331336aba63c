#include "pg/function_call.h"

#include <memory>

#include "base/text.h"
#include "pg/encoding.h"

extern "C" {
#include "funcapi.h"
}

namespace kafka_stream::pg {

Arguments::Arguments(FunctionCallInfo call_info) : call_info_(call_info) {
  prepare_encoding();
}

Error Arguments::missing(std::string_view name) {
  return {sqlstate::null_not_allowed, concat("argument ", in_quotes(name), " must not be null")};
}

ResultSet::ResultSet(FunctionCallInfo call_info) {
  call([&] { InitMaterializedSRF(call_info, 0); });
  const auto* result = reinterpret_cast<ReturnSetInfo*>(call_info->resultinfo);
  store_ = result->setResult;
  descriptor_ = result->setDesc;
}

void ResultSet::add_row(Datum* values, bool* nulls) {
  call([&] { tuplestore_putvalues(store_, descriptor_, values, nulls); });
}

void ResultSet::add_columns(const std::vector<NullableDatum>& columns) {
  if (columns.size() != static_cast<size_t>(descriptor_->natts)) {
    throw Error(sqlstate::wrong_state, "the kafka_stream library does not match the installed extension");
  }
  std::vector<Datum> values;
  const auto nulls = std::make_unique<bool[]>(columns.size());
  for (const NullableDatum& column : columns) {
    nulls[values.size()] = column.isnull;
    values.push_back(column.value);
  }
  add_row(values.data(), nulls.get());
}

}  // namespace kafka_stream::pg
