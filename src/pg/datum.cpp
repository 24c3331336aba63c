#include "pg/datum.h"

#include <algorithm>

#include "pg/encoding.h"
#include "pg/guard.h"

extern "C" {
#include "datatype/timestamp.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
}

namespace kafka_stream::pg {
namespace {

constexpr int64 epoch_shift_millis = int64{POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE} * SECS_PER_DAY * 1000;

Datum make_varlena(std::string_view bytes) {
  return PointerGetDatum(call([&] {
    return cstring_to_text_with_len(bytes.empty() ? "" : bytes.data(), static_cast<int>(bytes.size()));
  }));
}

std::string_view varlena_bytes(Datum datum) {
  const auto* stored = call([&] { return PG_DETOAST_DATUM_PACKED(datum); });
  return {VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored)};
}

}  // namespace

Timestamp Timestamp::from_unix_millis(int64 millis) {
  // A producer may stamp any number on a message.
  constexpr int64 earliest = MIN_TIMESTAMP / 1000 + epoch_shift_millis;
  constexpr int64 latest = END_TIMESTAMP / 1000 + epoch_shift_millis - 1;
  if (millis < earliest) return {DT_NOBEGIN};
  if (millis > latest) return {DT_NOEND};
  return {(millis - epoch_shift_millis) * 1000};
}

int64 Timestamp::unix_millis() const {
  return micros / 1000 + epoch_shift_millis;
}

// clang-format off
Datum Codec<bool>::to(bool value) { return BoolGetDatum(value); }
bool Codec<bool>::from(Datum datum) { return DatumGetBool(datum); }
Datum Codec<int32_t>::to(int32_t value) { return Int32GetDatum(value); }
int32_t Codec<int32_t>::from(Datum datum) { return DatumGetInt32(datum); }
Datum Codec<int64_t>::to(int64_t value) { return Int64GetDatum(value); }
int64_t Codec<int64_t>::from(Datum datum) { return DatumGetInt64(datum); }
Datum Codec<double>::to(double value) { return Float8GetDatum(value); }
double Codec<double>::from(Datum datum) { return DatumGetFloat8(datum); }
Datum Codec<Oid>::to(Oid value) { return ObjectIdGetDatum(value); }
Oid Codec<Oid>::from(Datum datum) { return DatumGetObjectId(datum); }
Datum Codec<Timestamp>::to(Timestamp value) { return Int64GetDatum(value.micros); }
Timestamp Codec<Timestamp>::from(Datum datum) { return {DatumGetInt64(datum)}; }
Datum Codec<Bytea>::to(Bytea value) { return make_varlena(value.bytes); }
Bytea Codec<Bytea>::from(Datum datum) { return {varlena_bytes(datum)}; }
Datum Codec<std::string>::to(std::string_view value) { return make_varlena(to_server(value)); }
std::string Codec<std::string>::from(Datum datum) { return from_server(varlena_bytes(datum)); }
Datum Codec<LossyText>::to(const LossyText& value) { return make_varlena(to_server_lossy(value.text)); }
// clang-format on

Uuid Uuid::random() {
  return Codec<Uuid>::from(call([] { return OidFunctionCall0(F_GEN_RANDOM_UUID); }));
}

Datum Codec<Uuid>::to(const Uuid& value) {
  return call([&] { return datumCopy(PointerGetDatum(&value), false, sizeof(value)); });
}

Uuid Codec<Uuid>::from(Datum datum) {
  return *reinterpret_cast<const Uuid*>(DatumGetPointer(datum));
}

Datum Codec<Jsonb>::to(const Jsonb& value) {
  const std::string text = to_server(value.text);
  return call([&] { return DirectFunctionCall1(jsonb_in, CStringGetDatum(text.c_str())); });
}

Jsonb Codec<Jsonb>::from(Datum datum) {
  return {from_server(DatumGetCString(call([&] { return DirectFunctionCall1(jsonb_out, datum); })))};
}

Datum detail::make_array(Oid element_type, const std::vector<NullableDatum>& elements) {
  return call([&] {
    ArrayBuildState* array = initArrayResult(element_type, CurrentMemoryContext, false);
    for (const NullableDatum& element : elements) {
      accumArrayResult(array, element.value, element.isnull, element_type, CurrentMemoryContext);
    }
    return makeArrayResult(array, CurrentMemoryContext);
  });
}

std::vector<Datum> detail::array_elements(Datum array) {
  ArrayIterator iterator = call([&] { return array_create_iterator(DatumGetArrayTypeP(array), 0, nullptr); });
  std::vector<Datum> elements;
  NullableDatum element{};
  while (array_iterate(iterator, &element.value, &element.isnull)) {
    if (!element.isnull) elements.push_back(element.value);
  }
  return elements;
}

}  // namespace kafka_stream::pg
