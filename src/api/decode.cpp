#include "pg/function_call.h"

#include <algorithm>

#include "catalog/schemas.h"
#include "format/json.h"
#include "pg/schema_wait.h"
#include "rows/row_builder.h"

extern "C" {
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"
}

namespace kafka_stream {
namespace {

enum Argument {
  row_type_argument,
  value_argument,
  format_argument,
  mapping_argument,
  options_argument,
  profile_argument
};

StreamSpec read_spec(const pg::Arguments& arguments, Arena& arena) {
  const auto json = [&](int index) {
    const auto given = arguments.optional<pg::Jsonb>(index);
    return given ? parse_json(given->text, arena) : Value();
  };
  StreamSpec spec;
  spec.format = parse_format(arguments.required<std::string>(format_argument, "format"));
  spec.mapping = parse_mapping(json(mapping_argument));
  spec.options = parse_options(json(options_argument));
  return spec;
}

// No INSERT follows to check them, and a function must not return a NULL that its domain forbids.
void check_absent_domains(const RowBatch& batch, Oid row_type) {
  pg::call([&] {
    TupleDesc descriptor = lookup_rowtype_tupdesc_copy(row_type, -1);
    for (int i = 0; i < descriptor->natts; ++i) {
      const FormData_pg_attribute* column = TupleDescAttr(descriptor, i);
      if (column->attisdropped || get_typtype(column->atttypid) != TYPTYPE_DOMAIN) continue;
      if (std::any_of(batch.rows.begin(), batch.rows.end(), [&](const Row& row) { return row.nulls[i]; })) {
        domain_check(0, true, column->atttypid, nullptr, nullptr);
      }
    }
  });
}

Datum decode(FunctionCallInfo call_info, const pg::Arguments& arguments,
             std::optional<std::string_view> value, bool is_utf8) {
  Arena arena;
  StreamSpec spec = read_spec(arguments, arena);
  if (is_utf8) spec.options.encoding.clear();
  const Oid row_type = pg::call([&] { return get_fn_expr_argtype(call_info->flinfo, row_type_argument); });
  Message message;
  if (value) message.value = arena.copy(*value);

  RowBatch batch;
  const auto profile = arguments.optional<std::string>(profile_argument);
  const auto schemas = profile ? catalog::schemas_of(catalog::read_profile(*profile, GetUserId())) : nullptr;
  with_spec_settings(spec, [&] {
    RowBuilder builder(spec, row_type, schemas);
    awaiting_schemas([&] { builder.build({&message, 1}, {}, batch); });
  });
  if (batch.halt) throw Error(*batch.halt);
  if (!batch.rejections.empty()) throw Error(batch.rejections.begin()->second);
  check_absent_domains(batch, row_type);

  pg::ResultSet result(call_info);
  for (const Row& row : batch.rows) {
    pg::check_for_interrupts();
    result.add_row(row.values, row.nulls);
  }
  return 0;
}

Datum decode_bytes(FunctionCallInfo call_info) {
  const pg::Arguments arguments(call_info);
  const auto value = arguments.optional<pg::Bytea>(value_argument);
  return decode(call_info, arguments, value ? std::optional(value->bytes) : std::nullopt, false);
}

Datum decode_text(FunctionCallInfo call_info) {
  const pg::Arguments arguments(call_info);
  return decode(call_info, arguments, arguments.optional<std::string>(value_argument), true);
}

}  // namespace
}  // namespace kafka_stream

KAFKA_STREAM_SQL_FUNCTION(kafka_decode, kafka_stream::decode_bytes)
KAFKA_STREAM_SQL_FUNCTION(kafka_decode_text, kafka_stream::decode_text)
