#include "fdw/row_scan.h"

#include "base/fault.h"
#include "base/text.h"
#include "catalog/schemas.h"
#include "pg/encoding.h"
#include "pg/schema_wait.h"
#include "pg/transaction.h"
#include "rows/row_builder.h"

extern "C" {
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
}

namespace kafka_stream::fdw {
namespace {

constexpr BuildLimits batch_limits{50'000, size_t{16} << 20};

std::optional<Error> refusal_of_null(const FormData_pg_attribute& column) {
  if (column.attnotnull) return Error(sqlstate::not_null_violation, "it is NOT NULL, but has no value");
  if (pg::call([&] { return get_typtype(column.atttypid); }) != TYPTYPE_DOMAIN) return std::nullopt;
  try {
    pg::in_subtransaction(
        [&] { pg::call([&] { domain_check(0, true, column.atttypid, nullptr, nullptr); }); });
  } catch (const Error& error) {
    if (fault_in_conversion(error) != Fault::Message) throw;
    return error;
  }
  return std::nullopt;
}

}  // namespace

RowScan::RowScan(TopicTable table, const catalog::Profile& profile, TupleDesc columns,
                 const EState* statement)
    : table_(std::move(table)), schemas_(catalog::schemas_of(profile)) {
  for (int i = 0; i < columns->natts; ++i) note_column(i, *TupleDescAttr(columns, i));
  // A table that cannot be read says so even while its topic is empty.
  pg::in_memory_context([&] {
    with_spec_settings(table_.spec,
                       [&] { const RowBuilder checked(table_.spec, table_.row_type, schemas_); });
  });
  batch_context_ = pg::call([] {
    return AllocSetContextCreate(CurrentMemoryContext, "kafka_stream scan", ALLOCSET_DEFAULT_SIZES);
  });
  messages_ = std::make_unique<MessageScan>(table_, profile, statement);
}

void RowScan::note_column(size_t index, const FormData_pg_attribute& column) {
  if (column.attisdropped) return;
  const std::string name = pg::from_server(NameStr(column.attname));
  if (column.attgenerated == ATTRIBUTE_GENERATED_STORED) {
    throw Error(sqlstate::not_supported,
                concat("cannot read generated column ", in_quotes(name), " from a topic"))
        .with_hint("Compute it in a view instead.");
  }
  if (std::optional<Error> refusal = refusal_of_null(column)) {
    refusal->column = name;
    required_.push_back({index, std::move(*refusal)});
  }
}

void RowScan::start(Selection selection) {
  chunk_ = {};
  rows_ = {};
  batch_.clear();
  next_message_ = 0;
  messages_->start(std::move(selection));
}

bool RowScan::find_rows() {
  while (rows_.empty()) {
    if (next_message_ == batch_.message_count()) {
      if (batch_.halt) throw about(chunk_[next_message_], *batch_.halt);
      if (!build_batch()) return false;
      continue;
    }
    const uint32_t message = next_message_++;
    const Error* fault = fault_of(message);
    if (fault == nullptr) {
      rows_ = batch_.rows_of(message, message + 1);
    } else if (table_.skips_bad_messages) {
      ++messages_skipped_;
    } else {
      Error error = about(chunk_[message], *fault);
      error.hint += concat(error.hint.empty() ? "" : " ",
                           R"(To leave such messages out, set the table's option "on_error" to "skip".)");
      throw Error(error);
    }
  }
  return true;
}

bool RowScan::build_batch() {
  chunk_ = chunk_.subspan(batch_.message_count());
  batch_.clear();
  batch_.arena.reset();
  next_message_ = 0;
  pg::call([&] { MemoryContextReset(batch_context_); });
  if (chunk_.empty()) chunk_ = messages_->next();
  if (chunk_.empty()) return false;

  MemoryContext caller_context = MemoryContextSwitchTo(batch_context_);
  with_spec_settings(table_.spec, [&] {
    RowBuilder builder(table_.spec, table_.row_type, schemas_);
    builder.go_by_message_alone();
    try {
      awaiting_schemas([&] { builder.build(chunk_, batch_limits, batch_); });
    } catch (const SchemaUnavailable& unavailable) {
      throw about(chunk_.front(), unavailable);
    }
  });
  MemoryContextSwitchTo(caller_context);
  return true;
}

const Error* RowScan::fault_of(uint32_t message) const {
  if (batch_.verdicts[message] == Verdict::Rejected) return &batch_.rejections.at(message);
  for (const Required& required : required_) {
    for (const Row& row : batch_.rows_of(message, message + 1)) {
      if (row.nulls[required.column]) return &required.if_null;
    }
  }
  return nullptr;
}

Error RowScan::about(const Message& message, Error error) const {
  error.message = concat("could not read offset ", message.offset, " of partition ", message.partition,
                         " of topic \"", table_.topic, "\": ", error.headline());
  return error;
}

}  // namespace kafka_stream::fdw
