// The choice of an extractor, and those of the scalar types other than times.
#include "convert/extraction.h"

#include <algorithm>
#include <map>

#include "base/number_value.h"
#include "convert/target.h"
#include "pg/encoding.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace kafka_stream {
namespace convert {
namespace {

using Type = ValueShape::Type;

std::string_view content_of(Datum datum) {
  auto* stored = reinterpret_cast<varlena*>(DatumGetPointer(datum));
  if (VARATT_IS_COMPRESSED(stored) || VARATT_IS_EXTERNAL(stored))
    stored = pg::call([&] { return pg_detoast_datum_packed(stored); });
  return {VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored)};
}

template <typename Integer>
ExtractorPtr make_integer_extractor(Type type) {
  return extractor_of(ValueShape(type), [](Datum datum, Arena& arena) {
    return integer_value(static_cast<Integer>(datum), arena);
  });
}

ExtractorPtr make_spelled(Oid type, ValueShape shape, Value (*make)(std::string_view) = Value::string) {
  return extractor_of(std::move(shape),
                      [make, output = OutputFunction(type)](Datum datum, Arena& arena) mutable {
                        return make(output.spell(datum, arena));
                      });
}

Value numeric_value(Datum numeric) {
  const std::string_view text =
      pg::call([&] { return DatumGetCString(DirectFunctionCall1(numeric_out, numeric)); });
  const bool is_finite = text.back() >= '0' && text.back() <= '9';
  return is_finite ? Value::number(text) : Value::string(text);
}

// Avro's decimal has one scale, from 0 up to its precision. With none declared, only a string is exact.
ValueShape shape_of_numeric(int32 typmod) {
  if (typmod < VARHDRSZ) return ValueShape(Type::String);
  const int precision = (typmod - VARHDRSZ) >> 16;
  const int scale = (((typmod - VARHDRSZ) & 0x7FF) ^ 1024) - 1024;
  ValueShape shape(Type::Decimal);
  shape.scale = std::max(scale, 0);
  shape.precision = std::max(precision + shape.scale - scale, scale);
  return shape;
}

ValueShape shape_of_enum(Oid type) {
  CatCList* list = pg::call([&] { return SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(type)); });
  std::map<float, std::string> labels;
  for (int i = 0; i < list->n_members; ++i) {
    const auto* label = reinterpret_cast<Form_pg_enum>(GETSTRUCT(&list->members[i]->tuple));
    labels[label->enumsortorder] = pg::from_server(NameStr(label->enumlabel));
  }
  pg::call([&] { ReleaseCatCacheList(list); });
  ValueShape shape(labels.empty() ? Type::String : Type::Enum);
  shape.name = name_of_type(type);
  for (auto& [order, label] : labels) shape.labels.push_back(std::move(label));
  return shape;
}

template <typename Read>
auto read_type(Oid type, Read read) {
  return pg::call([&] {
    HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));
    if (tuple == nullptr) elog(ERROR, "cache lookup failed for type %u", type);
    const auto result = read(*reinterpret_cast<Form_pg_type>(GETSTRUCT(tuple)));
    ReleaseSysCache(tuple);
    return result;
  });
}

ExtractorPtr make_from_catalog(ExtractedType type) {
  check_depth();
  const FormData_pg_type entry = read_type(type.type, [](const FormData_pg_type& form) { return form; });
  if (entry.typtype == TYPTYPE_DOMAIN)
    return make_extractor({entry.typbasetype, entry.typtypmod, entry.typndims, type.notation, type.unit});
  // int2vector and oidvector have an element type too, but a syntax of their own.
  const bool is_array =
      OidIsValid(entry.typelem) && pg::call([&] { return get_array_type(entry.typelem); }) == type.type;
  if (type.notation != Notation::Text) {
    if (is_array) return make_array_extractor(type, entry.typelem);
    if (entry.typtype == TYPTYPE_COMPOSITE) return make_composite_extractor(type);
    if (is_hstore(type.type)) return make_hstore_extractor(type.type);
  }
  return make_spelled(type.type, entry.typtype == TYPTYPE_ENUM ? shape_of_enum(type.type) : ValueShape());
}

}  // namespace

std::string name_of_type(Oid type) {
  const NameData name = read_type(type, [](const FormData_pg_type& form) { return form.typname; });
  return pg::from_server(NameStr(name));
}

}  // namespace convert

std::unique_ptr<Extractor> make_extractor(const ExtractedType& type) {
  using namespace convert;
  if (type.unit != TimeUnit::None) return make_time_extractor(type);
  switch (type.type) {
    case BOOLOID:
      return extractor_of(ValueShape(Type::Boolean),
                          [](Datum datum, Arena&) { return Value::boolean(DatumGetBool(datum)); });
    case INT2OID: return make_integer_extractor<int16_t>(Type::Int);
    case INT4OID: return make_integer_extractor<int32_t>(Type::Int);
    case INT8OID: return make_integer_extractor<int64_t>(Type::Long);
    case OIDOID: return make_integer_extractor<uint32_t>(Type::Long);
    case FLOAT4OID:
      return extractor_of(ValueShape(Type::Float), [](Datum datum, Arena& arena) {
        return float_value(DatumGetFloat4(datum), arena);
      });
    case FLOAT8OID:
      return extractor_of(ValueShape(Type::Double), [](Datum datum, Arena& arena) {
        return float_value(DatumGetFloat8(datum), arena);
      });
    case NUMERICOID:
      return extractor_of(shape_of_numeric(type.typmod),
                          [](Datum datum, Arena&) { return numeric_value(datum); });
    case MONEYOID:
      return extractor_of(ValueShape(), [](Datum datum, Arena&) {
        return numeric_value(pg::call([&] { return DirectFunctionCall1(cash_numeric, datum); }));
      });
    case TEXTOID:
    case VARCHAROID:
    case BPCHAROID:
      return extractor_of(ValueShape(), [](Datum datum, Arena& arena) {
        return Value::string(utf8_of(content_of(datum), arena));
      });
    case BYTEAOID:
      if (type.notation == Notation::Text) return make_spelled(type.type, ValueShape());
      return extractor_of(ValueShape(Type::Bytes),
                          [](Datum datum, Arena&) { return Value::bytes(content_of(datum)); });
    case UUIDOID: return make_spelled(type.type, ValueShape(Type::Uuid));
    case JSONOID:
    case JSONBOID:
      return make_spelled(type.type, ValueShape(Type::Json),
                          type.notation == Notation::Json ? Value::number : Value::string);
    case DATEOID:
    case TIMEOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID: return make_time_extractor(type);
    default: return make_from_catalog(type);
  }
}

}  // namespace kafka_stream
