#include "pg/spi.h"

#include "base/text.h"
#include "pg/encoding.h"

extern "C" {
#include "utils/builtins.h"
#include "utils/lsyscache.h"
}

namespace kafka_stream::pg {
namespace {

void check(int result) {
  if (result < 0)
    throw Error(sqlstate::internal_error, concat("SPI failed: ", SPI_result_code_string(result)));
}

}  // namespace

void with_spi(const std::function<void()>& work) {
  check(call(SPI_connect));
  work();
  check(call(SPI_finish));
}

SPIPlanPtr prepare(const std::string& sql, std::vector<Oid> parameter_types, int cursor_options) {
  const std::string text = to_server(sql);
  MemoryContext caller_context = CurrentMemoryContext;
  SPIPlanPtr plan = call([&] {
    return SPI_prepare_cursor(text.c_str(), static_cast<int>(parameter_types.size()), parameter_types.data(),
                              cursor_options);
  });
  MemoryContextSwitchTo(caller_context);
  if (plan == nullptr) check(SPI_result);
  return plan;
}

uint64 execute(SPIPlanPtr plan, const std::vector<Parameter>& parameters, Snapshot snapshot) {
  std::vector<Datum> values;
  std::string nulls;
  for (const Parameter& parameter : parameters) {
    values.push_back(parameter.datum.value);
    nulls += parameter.datum.isnull ? 'n' : ' ';
  }
  MemoryContext caller_context = CurrentMemoryContext;
  check(call([&] {
    return SPI_execute_snapshot(plan, values.data(), nulls.c_str(), snapshot, InvalidSnapshot, false, true,
                                0);
  }));
  MemoryContextSwitchTo(caller_context);
  return SPI_processed;
}

void execute_without_result(SPIPlanPtr plan) {
  SPIExecuteOptions options{};
  options.dest = None_Receiver;
  MemoryContext caller_context = CurrentMemoryContext;
  check(call([&] { return SPI_execute_plan_extended(plan, &options); }));
  MemoryContextSwitchTo(caller_context);
}

std::vector<Oid> to_vector(const List* oids) {
  std::vector<Oid> items;
  items.reserve(list_length(oids));
  for (int i = 0; i < list_length(oids); ++i) items.push_back(list_nth_oid(oids, i));
  return items;
}

std::string quote_name(std::string_view name) {
  const std::string text = to_server(name);
  return from_server(call([&] { return quote_identifier(text.c_str()); }));
}

std::string relation_name(Oid relation) {
  return from_server(call([&] {
    const char* name = get_rel_name(relation);
    if (name == nullptr) ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE), errmsg("the table was dropped"));
    return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relation)), name);
  }));
}

std::string role_name(Oid role) {
  return from_server(call([&] { return GetUserNameFromId(role, false); }));
}

}  // namespace kafka_stream::pg
