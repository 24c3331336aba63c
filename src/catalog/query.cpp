#include "catalog/query.h"

#include <map>

#include "pg/spi.h"
#include "pg/transaction.h"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_extension.h"
#include "commands/extension.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"
}

namespace kafka_stream::catalog {
namespace {

// Anyone could make a schema named kafka_stream where the extension is not installed, so this asks
// pg_extension, and never trusts the tables themselves.
Oid extension_owner() {
  return pg::call([] {
    Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
                CStringGetDatum("kafka_stream"));
    SysScanDesc scan = systable_beginscan(extensions, ExtensionNameIndexId, true, nullptr, 1, &key);
    HeapTuple tuple = systable_getnext(scan);
    const Oid owner = HeapTupleIsValid(tuple)
                          ? reinterpret_cast<Form_pg_extension>(GETSTRUCT(tuple))->extowner
                          : InvalidOid;
    systable_endscan(scan);
    table_close(extensions, AccessShareLock);
    return owner;
  });
}

SPIPlanPtr kept_plan(const char* sql, const std::vector<pg::Parameter>& parameters) {
  static std::map<const char*, SPIPlanPtr> plans;
  SPIPlanPtr& kept = plans[sql];
  if (kept == nullptr) {
    std::vector<Oid> types;
    types.reserve(parameters.size());
    for (const pg::Parameter& parameter : parameters) types.push_back(parameter.type);
    SPIPlanPtr plan = pg::prepare(sql, types);
    pg::call([&] { SPI_keepplan(plan); });
    kept = plan;
  }
  return kept;
}

Record copy_out_of_spi(HeapTuple tuple, TupleDesc descriptor) {
  std::vector<NullableDatum> columns(descriptor->natts);
  pg::call([&] {
    for (int i = 0; i < descriptor->natts; ++i) {
      Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
      const Datum value = heap_getattr(tuple, i + 1, descriptor, &columns[i].isnull);
      if (!columns[i].isnull)
        columns[i].value = SPI_datumTransfer(value, attribute->attbyval, attribute->attlen);
    }
  });
  return Record(std::move(columns));
}

}  // namespace

bool is_installed() {
  return OidIsValid(extension_owner());
}

std::vector<Record> run(const char* sql, const std::vector<pg::Parameter>& parameters) {
  const Oid owner = extension_owner();
  if (!OidIsValid(owner))
    throw Error(sqlstate::undefined_object, "extension \"kafka_stream\" does not exist");
  std::vector<Record> records;
  pg::as_role(owner, [&] {
    // The tables are small when their plans are made, and a kept sequential scan would outlast that.
    pg::with_settings({{"search_path", "pg_catalog, pg_temp"}, {"enable_seqscan", "off"}, {"jit", "off"}},
                      [&] {
                        pg::with_spi([&] {
                          SPIPlanPtr plan = kept_plan(sql, parameters);
                          Snapshot latest = pg::call([] { return RegisterSnapshot(GetLatestSnapshot()); });
                          const uint64 count = pg::execute(plan, parameters, latest);
                          pg::call([&] { UnregisterSnapshot(latest); });
                          for (uint64 i = 0; SPI_tuptable != nullptr && i < count; ++i) {
                            records.push_back(copy_out_of_spi(SPI_tuptable->vals[i], SPI_tuptable->tupdesc));
                          }
                        });
                      });
  });
  return records;
}

}  // namespace kafka_stream::catalog
