#include "load/screen.h"

#include <algorithm>

#include "base/text.h"
#include "load/statements.h"

extern "C" {
#include "access/htup_details.h"
}

namespace kafka_stream {
namespace {

constexpr std::string_view unique_violation = "23505";
constexpr std::string_view check_violation = "23514";

class Screen {
 public:
  Screen(Rows rows, const TargetTable& target, RowFeed& feed) : rows_(rows), target_(target), feed_(feed) {}

  std::vector<const Row*> suspects() && { return std::move(suspects_); }

  // An error from another server names no column or constraint, so here and below each one is tried.
  void add_nulls(const std::string& name, bool updates) {
    for (size_t column = 0; column < target_.columns.size(); ++column) {
      if (name.empty() ? !target_.columns[column].not_null : target_.columns[column].name != name) continue;
      const bool has_default = target_.columns[column].has_default;
      for (const Row* row : rows_) {
        if (row->nulls[column] && (row->has(column) || !(updates || (name.empty() && has_default))))
          suspects_.push_back(row);
      }
    }
  }

  void add_duplicates(const Key& unique, const Key* stream_key) {
    std::vector<size_t> columns = unique.columns();
    std::string condition = Statements::match(target_, unique);
    std::vector<uint32_t> identities(rows_.size());
    if (stream_key != nullptr) {
      if (std::is_permutation(
              columns.begin(), columns.end(), stream_key->parts.begin(), stream_key->parts.end(),
              [](const auto& left, const auto& right) { return column_of(left) == column_of(right); })) {
        return;
      }
      std::erase_if(columns, [&](size_t column) { return stream_key->includes(column); });
      for (const size_t column : stream_key->columns()) columns.push_back(column);
      condition += concat(" AND NOT (", Statements::match(target_, *stream_key), ')');
      identities = stream_key->rank(rows_);
    }
    add_selected(concat("SELECT fed.n FROM ", RowFeed::source_with(target_, columns), " JOIN ", target_.name,
                        " AS stored ON ", condition));

    const std::vector<uint32_t> ranks = unique.rank(rows_);
    std::vector<std::optional<uint32_t>> first_holders(rows_.size());
    for (size_t i = 0; i < rows_.size(); ++i) {
      std::optional<uint32_t>& holder = first_holders[ranks[i]];
      if (holder && (stream_key == nullptr || *holder != identities[i])) suspects_.push_back(rows_[i]);
      if (!holder) holder = identities[i];
    }
  }

  // For a check or a foreign key. The server's own catalog has the condition under which a row fails.
  void add_violators(const std::string& constraint) {
    SPIPlanPtr plan = pg::prepare(R"sql(
        SELECT CASE c.contype
          WHEN 'c' THEN pg_catalog.format('NOT (%s)', pg_catalog.pg_get_expr(c.conbin, c.conrelid))
          ELSE (SELECT pg_catalog.format('%s AND NOT EXISTS (SELECT FROM %s AS parent WHERE %s)',
                    pg_catalog.string_agg(pg_catalog.format('candidate.%I IS NOT NULL', own.attname), ' AND '),
                    c.confrelid::pg_catalog.regclass,
                    pg_catalog.string_agg(pg_catalog.format('parent.%I = candidate.%I', other.attname, own.attname), ' AND '))
                FROM pg_catalog.generate_subscripts(c.conkey, 1) AS i
                JOIN pg_catalog.pg_attribute own ON own.attrelid = c.conrelid AND own.attnum = c.conkey[i]
                JOIN pg_catalog.pg_attribute other ON other.attrelid = c.confrelid AND other.attnum = c.confkey[i])
        END
        FROM pg_catalog.pg_constraint c WHERE c.conrelid = $1 AND $2 IN (c.conname, '') AND c.contype IN ('c', 'f'))sql",
                                  {OIDOID, TEXTOID});
    std::vector<std::string> conditions(
        pg::execute(plan, {pg::to_parameter(target_.relation), pg::to_parameter(constraint)}));
    for (size_t i = 0; i < conditions.size(); ++i)
      conditions[i] = pg::Codec<std::string>::from(first_column(i));

    std::vector<size_t> columns;
    std::string list = "fed.n AS \"kafka_stream.n\"";
    for (size_t column = 0; column < target_.columns.size(); ++column) {
      if (target_.columns[column].dropped) continue;
      columns.push_back(column);
      list += concat(", fed.c", column, " AS ", target_.columns[column].sql);
    }
    for (const std::string& condition : conditions) {
      add_selected(concat("SELECT \"kafka_stream.n\" FROM (SELECT ", list, " FROM ",
                          RowFeed::source_with(target_, columns), ") AS candidate WHERE ", condition));
    }
  }

 private:
  static size_t column_of(size_t column) { return column; }
  static size_t column_of(const Key::Part& part) { return part.column; }

  static Datum first_column(uint64 row) {
    bool is_null = false;
    return SPI_getbinval(SPI_tuptable->vals[row], SPI_tuptable->tupdesc, 1, &is_null);
  }

  void add_selected(const std::string& sql) {
    const uint64 count = feed_.execute(feed_.prepare(sql), rows_);
    for (uint64 i = 0; i < count; ++i) suspects_.push_back(rows_[DatumGetUInt32(first_column(i))]);
    pg::call([] { SPI_freetuptable(SPI_tuptable); });
  }

  Rows rows_;
  const TargetTable& target_;
  RowFeed& feed_;
  std::vector<const Row*> suspects_;
};

}  // namespace

std::vector<const Row*> screen_rows(const Error& refusal, Rows rows, const TargetTable& target, RowFeed& feed,
                                    const Key* stream_key) {
  Screen screen(rows, target, feed);
  if (refusal.sqlstate == sqlstate::not_null_violation) {
    screen.add_nulls(refusal.column, stream_key != nullptr);
  } else if (refusal.sqlstate == unique_violation) {
    for (const Key& unique : unique_keys(target)) screen.add_duplicates(unique, stream_key);
  } else if (refusal.sqlstate == check_violation || refusal.sqlstate == sqlstate::foreign_key_violation) {
    screen.add_violators(refusal.constraint);
  }
  return std::move(screen).suspects();
}

}  // namespace kafka_stream
