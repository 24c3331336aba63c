#include "load/follow_up.h"

#include <algorithm>

#include "base/text.h"
#include "load/citus_follow_up.h"
#include "rows/search_path.h"

extern "C" {
#include "access/htup_details.h"
#include "tcop/dest.h"
#include "utils/builtins.h"
#include "utils/queryenvironment.h"
#include "utils/tuplestore.h"
#include "utils/typcache.h"
}

namespace kafka_stream {

FollowUp::FollowUp(const TargetTable& target, const StreamSpec& spec, const std::optional<Key>& key)
    : target_(target), spec_(spec), key_(key) {
  if (spec.options.then.empty()) return;
  pg::call([&] {
    batch_ = static_cast<EphemeralNamedRelation>(palloc0(sizeof(EphemeralNamedRelationData)));
    batch_->md.name = pstrdup("batch");
    // A copy, which stays true to the rows if a statement alters the table.
    batch_->md.tupdesc = lookup_rowtype_tupdesc_copy(target.row_type, -1);
    batch_->md.enrtype = ENR_NAMED_TUPLESTORE;
    SPI_register_relation(batch_);
  });
}

void FollowUp::for_each_statement(const std::function<void(SPIPlanPtr, const std::string&)>& use) {
  with_search_path(spec_.then_search_path, [&] {
    for (size_t i = 0; i < spec_.options.then.size(); ++i) {
      try {
        // Planned afresh, as the number of rows differs each time.
        SPIPlanPtr plan = pg::prepare(spec_.options.then[i], {});
        use(plan, spec_.options.then[i]);
        pg::call([&] { SPI_freeplan(plan); });
      } catch (Error& error) {
        error.message = concat("statement ", i + 1, " of option \"then\": ", error.message);
        throw;
      }
    }
  });
}

void FollowUp::check() {
  for_each_statement([](SPIPlanPtr plan, const std::string& /*sql*/) {
    List* sources = SPI_plan_get_plan_sources(plan);
    for (int i = 0; i < list_length(sources); ++i) {
      Node* statement = static_cast<CachedPlanSource*>(list_nth(sources, i))->raw_parse_tree->stmt;
      if (IsA(statement, TransactionStmt) || IsA(statement, CopyStmt)) {
        throw Error(sqlstate::not_supported, "it cannot control the transaction or be a COPY");
      }
    }
  });
}

void FollowUp::forget_rows() {
  rows_.clear();
  arena_.reset();
}

void FollowUp::note_rows(const SPITupleTable& returned, Operation operation) {
  const size_t width = target_.columns.size();
  for (uint64 i = 0; i < returned.numvals; ++i) {
    auto* row = std::construct_at(arena_.allocate_array<Row>(1),
                                  Row{arena_.allocate_array<Datum>(width + 1),
                                      arena_.allocate_array<bool>(width + 1), nullptr, 0, operation});
    heap_deform_tuple(returned.vals[i], returned.tupdesc, row->values, row->nulls);
    // The first is the fed row's index, and the target's dropped columns are not there.
    ++row->values;
    ++row->nulls;
    for (size_t column = width, from = returned.tupdesc->natts - 1; column-- > 0;) {
      const bool is_dropped = target_.columns[column].dropped;
      if (!is_dropped) row->values[column] = row->values[--from];
      row->nulls[column] = is_dropped || row->nulls[from];
    }
    rows_.push_back(row);
  }
}

void FollowUp::run() {
  if (key_) {
    const std::vector<uint32_t> ranks = key_->rank(rows_);
    std::vector<bool> is_seen(rows_.size());
    for (size_t i = rows_.size(); i-- > 0;) {
      if (is_seen[ranks[i]] || rows_[i]->operation == Operation::Delete) rows_[i] = nullptr;
      is_seen[ranks[i]] = true;
    }
    std::erase(rows_, nullptr);
  }
  if (rows_.empty()) return;

  Tuplestorestate* store = pg::call([&] {
    Tuplestorestate* filled = tuplestore_begin_heap(false, false, work_mem);
    TupleDesc descriptor = ENRMetadataGetTupDesc(&batch_->md);
    for (const Row* row : rows_) tuplestore_putvalues(filled, descriptor, row->values, row->nulls);
    return filled;
  });
  batch_->reldata = store;
  batch_->md.enrtuples = static_cast<double>(rows_.size());
  for_each_statement([&](SPIPlanPtr plan, const std::string& sql) {
    if (citus::is_named_in(plan)) return citus::execute_with_batch(plan, sql, target_, rows_);
    pg::execute_without_result(plan);
  });
  pg::call([&] { tuplestore_end(store); });
  check_columns_unchanged();
}

// The batch's other rows have been made for the columns as they were.
void FollowUp::check_columns_unchanged() const {
  const bool is_unchanged = pg::call([&] {
    TupleDesc now = lookup_rowtype_tupdesc(target_.row_type, -1);
    bool is_same = true;
    for (int i = 0; i < batch_->md.tupdesc->natts; ++i) {
      Form_pg_attribute before = TupleDescAttr(batch_->md.tupdesc, i);
      Form_pg_attribute after = TupleDescAttr(now, i);
      is_same = is_same && before->atttypid == after->atttypid &&
                namestrcmp(&before->attname, NameStr(after->attname)) == 0;
    }
    ReleaseTupleDesc(now);
    return is_same;
  });
  if (!is_unchanged)
    throw Error(sqlstate::not_supported,
                "option \"then\" must not drop, rename or retype the target's columns");
}

}  // namespace kafka_stream
