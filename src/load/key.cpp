#include "load/key.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "pg/encoding.h"
#include "pg/spi.h"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/stratnum.h"
#include "catalog/pg_am_d.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_namespace_d.h"
#include "catalog/pg_operator.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/sortsupport.h"
#include "utils/syscache.h"
#include "utils/typcache.h"
}

namespace kafka_stream {
namespace {

Key::Part make_part(size_t column, Oid less_than, Oid equals, Oid collation) {
  const std::string collate =
      OidIsValid(collation)
          ? concat(" COLLATE ", pg::from_server(pg::call([&] { return generate_collation_name(collation); })))
          : "";
  // A deterministic collation finds the same strings equal as C does, which is much quicker to sort by.
  const bool is_bytewise =
      OidIsValid(collation) && pg::call([&] { return get_collation_isdeterministic(collation); });
  const bool is_text =
      pg::call([&] { return get_func_namespace(get_opcode(equals)) == PG_CATALOG_NAMESPACE; });
  return {column, less_than, is_bytewise && is_text ? C_COLLATION_OID : collation,
          collate + operator_sql(equals)};
}

std::optional<Key> key_of_index(Oid index_id) {
  Relation index = pg::call([&] { return index_open(index_id, AccessShareLock); });
  const FormData_pg_index& facts = *index->rd_index;
  const bool is_partial = pg::call([&] { return RelationGetIndexPredicate(index) != NIL; });
  const std::span<const int16> attributes(facts.indkey.values, facts.indnkeyatts);
  std::optional<Key> key;
  if (facts.indisunique && facts.indisvalid && !is_partial && index->rd_rel->relam == BTREE_AM_OID &&
      std::find(attributes.begin(), attributes.end(), 0) == attributes.end()) {
    key = Key{{}, facts.indisprimary, facts.indnullsnotdistinct, facts.indimmediate};
    for (size_t i = 0; i < attributes.size(); ++i) {
      const auto member = [&](int16 strategy) {
        return pg::call([&] {
          return get_opfamily_member(index->rd_opfamily[i], index->rd_opcintype[i], index->rd_opcintype[i],
                                     strategy);
        });
      };
      key->parts.push_back(make_part(attributes[i] - 1, member(BTLessStrategyNumber),
                                     member(BTEqualStrategyNumber), index->rd_indcollation[i]));
    }
  }
  pg::call([&] { index_close(index, NoLock); });
  return key;
}

// A view or a foreign table has no index to ask, so the user is taken at their word.
Key key_without_index(const TargetTable& target, const std::vector<size_t>& columns) {
  Key key;
  for (const size_t column : columns) {
    const TargetTable::Column& described = target.columns[column];
    const TypeCacheEntry* type =
        pg::call([&] { return lookup_type_cache(described.type, TYPECACHE_LT_OPR | TYPECACHE_EQ_OPR); });
    if (!OidIsValid(type->lt_opr)) {
      throw Error(sqlstate::invalid_parameter,
                  concat("key column ", in_quotes(described.name), " cannot be sorted"));
    }
    key.parts.push_back(make_part(column, type->lt_opr, type->eq_opr, described.collation));
  }
  return key;
}

std::string choices(const TargetTable& target, const std::vector<Key>& keys) {
  std::vector<std::string> lists;
  for (const Key& key : keys) {
    std::vector<std::string> names;
    for (const size_t column : key.columns()) names.push_back(in_quotes(target.columns[column].name));
    lists.push_back(concat('[', join(names, ", "), ']'));
  }
  if (!lists.empty()) return concat(R"(Set the option "key" to )", join(lists, " or "), ".");
  return target.is_view || target.traits.has_foreign_table
             ? R"(Set the option "key" to the columns that identify a row.)"
             : "Add a primary key, or a unique index on plain columns with no WHERE clause.";
}

struct Sorting {
  std::span<const Row* const> rows;
  const Key& key;
  SortSupportData* supports;

  int compare(uint32_t left, uint32_t right) const {
    for (size_t i = 0; i < key.parts.size(); ++i) {
      const size_t column = key.parts[i].column;
      const int order =
          ApplySortComparator(rows[left]->values[column], rows[left]->nulls[column],
                              rows[right]->values[column], rows[right]->nulls[column], supports + i);
      if (order != 0) return order;
    }
    return 0;
  }

  bool has_null(uint32_t row) const {
    return std::any_of(key.parts.begin(), key.parts.end(),
                       [&](const Key::Part& part) { return rows[row]->nulls[part.column]; });
  }
};

// The commonest keys are one integer or time, and can be sorted with no call for each comparison. Returns
// false for any other.
bool rank_integers(const Sorting& sorting, std::vector<uint32_t>& ranks) {
  const SortSupportData& support = *sorting.supports;
  const bool is_narrow = support.comparator == ssup_datum_int32_cmp;
  if (sorting.key.parts.size() != 1 || (!is_narrow && support.comparator != ssup_datum_signed_cmp))
    return false;
  const size_t column = sorting.key.parts.front().column;
  std::vector<std::pair<int64_t, uint32_t>> numbers;
  numbers.reserve(ranks.size());
  for (const Row* row : sorting.rows) {
    if (row->nulls[column]) return false;
    const Datum datum = row->values[column];
    numbers.emplace_back(is_narrow ? DatumGetInt32(datum) : DatumGetInt64(datum), numbers.size());
  }
  std::sort(numbers.begin(), numbers.end(),
            [](const auto& left, const auto& right) { return left.first < right.first; });
  for (size_t i = 1; i < numbers.size(); ++i)
    ranks[numbers[i].second] =
        ranks[numbers[i - 1].second] + (numbers[i].first == numbers[i - 1].first ? 0 : 1);
  return true;
}

}  // namespace

std::string operator_sql(Oid comparison) {
  return pg::from_server(pg::call([&] {
    HeapTuple tuple = SearchSysCache1(OPEROID, ObjectIdGetDatum(comparison));
    if (!HeapTupleIsValid(tuple)) elog(ERROR, "cache lookup failed for operator %u", comparison);
    const auto* row = reinterpret_cast<Form_pg_operator>(GETSTRUCT(tuple));
    const char* text = psprintf(" OPERATOR(%s.%s) ", quote_identifier(get_namespace_name(row->oprnamespace)),
                                NameStr(row->oprname));
    ReleaseSysCache(tuple);
    return text;
  }));
}

std::vector<size_t> Key::columns() const {
  std::vector<size_t> found;
  found.reserve(parts.size());
  for (const Part& part : parts) found.push_back(part.column);
  return found;
}

bool Key::includes(size_t column) const {
  return std::any_of(parts.begin(), parts.end(), [&](const Part& part) { return part.column == column; });
}

std::vector<uint32_t> Key::rank(std::span<const Row* const> rows) const {
  std::vector<uint32_t> ranks(rows.size());
  if (rows.size() < 2) return ranks;
  std::vector<SortSupportData> supports(parts.size());
  Sorting sorting{rows, *this, supports.data()};
  pg::call([&] {
    for (size_t i = 0; i < parts.size(); ++i) {
      supports[i].ssup_cxt = CurrentMemoryContext;
      supports[i].ssup_collation = parts[i].collation;
      PrepareSortSupportFromOrderingOp(parts[i].less_than, &supports[i]);
    }
  });
  if (rank_integers(sorting, ranks)) return ranks;
  std::vector<uint32_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  pg::call([&] {
    qsort_interruptible(
        order.data(), order.size(), sizeof(uint32_t),
        [](const void* left, const void* right, void* state) {
          return static_cast<Sorting*>(state)->compare(*static_cast<const uint32_t*>(left),
                                                       *static_cast<const uint32_t*>(right));
        },
        &sorting);
    for (size_t i = 1; i < order.size(); ++i) {
      const bool is_repeat =
          sorting.compare(order[i - 1], order[i]) == 0 && (nulls_are_equal || !sorting.has_null(order[i]));
      ranks[order[i]] = ranks[order[i - 1]] + (is_repeat ? 0 : 1);
    }
  });
  return ranks;
}

std::vector<Key> unique_keys(const TargetTable& target) {
  List* indexes = pg::call([&] {
    Relation relation = relation_open(target.relation, NoLock);
    List* found = RelationGetIndexList(relation);
    relation_close(relation, NoLock);
    return found;
  });
  std::vector<Key> keys;
  for (int i = 0; i < list_length(indexes); ++i) {
    if (std::optional<Key> key = key_of_index(list_nth_oid(indexes, i))) keys.push_back(std::move(*key));
  }
  return keys;
}

std::optional<Key> resolve_key(const TargetTable& target, const StreamSpec& spec) {
  const bool deletes = spec.options.deletes();
  std::vector<size_t> wanted;
  for (const std::string& name : spec.options.key) wanted.push_back(target.column_named(name, "key", spec));
  // A foreign server can ignore a repeat by its own indexes.
  const bool needs_none = spec.mode == Mode::Insert ||
                          (spec.mode == Mode::Ignore && target.traits.has_foreign_table && wanted.empty());
  if (needs_none && !deletes) return std::nullopt;
  if (!wanted.empty() && (target.is_view || target.traits.has_foreign_table))
    return key_without_index(target, wanted);

  std::vector<Key> keys = unique_keys(target);
  for (Key& key : keys) {
    const std::vector<size_t> columns = key.columns();
    if (wanted.empty() ? key.is_primary
                       : std::is_permutation(wanted.begin(), wanted.end(), columns.begin(), columns.end())) {
      // A CSV key's fields are in the order that the user gave.
      std::stable_sort(key.parts.begin(), key.parts.end(),
                       [&](const Key::Part& left, const Key::Part& right) {
                         return std::find(wanted.begin(), wanted.end(), left.column) <
                                std::find(wanted.begin(), wanted.end(), right.column);
                       });
      return std::move(key);
    }
  }
  const std::string need =
      spec.mode == Mode::Insert ? "deleting" : concat("mode ", in_quotes(name_of(spec.mode)));
  throw Error(sqlstate::invalid_parameter,
              wanted.empty()
                  ? concat(need, " needs a key, and ", target.name, " has no primary key")
                  : concat("no unique index of ", target.name, " has just the columns of option \"key\""))
      .with_hint(choices(target, keys));
}

}  // namespace kafka_stream
