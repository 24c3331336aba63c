#include "rows/row_builder.h"

#include <algorithm>

#include "base/fault.h"
#include "base/text.h"
#include "format/decode_ahead.h"
#include "kafka/background.h"
#include "mapping/csv_header.h"
#include "pg/broker_wait.h"
#include "pg/transaction.h"
#include "rows/change_rows.h"
#include "rows/csv_layout.h"
#include "rows/new_fields.h"
#include "rows/row_filler.h"
#include "rows/tombstones.h"
#include "rows/transform.h"

extern "C" {
#include "utils/memutils.h"
}

namespace kafka_stream {

void with_spec_settings(const StreamSpec& spec, const std::function<void()>& work) {
  std::vector<std::pair<const char*, std::string>> settings{
      {"DateStyle", spec.options.date_order == DateOrder::Dmy ? "ISO, DMY" : "ISO, MDY"},
      {"IntervalStyle", "postgres"}};
  if (spec.options.timezone) settings.emplace_back("TimeZone", *spec.options.timezone);
  if (!spec.search_path.empty()) settings.emplace_back("search_path", spec.search_path);
  pg::with_settings(settings, work);
}

std::vector<std::string> default_positions(const StreamSpec& spec, Oid row_type) {
  return positions_of(resolve_targets(spec, row_type));
}

class RowBuilder::Pipeline {
 public:
  Pipeline(const StreamSpec& spec, Oid row_type, std::shared_ptr<SchemaSource> schemas,
           const std::vector<size_t>& key_columns)
      : tombstones_delete_(spec.options.on_tombstone == OnTombstone::Delete),
        schemas_(std::move(schemas)),
        targets_(resolve_targets(spec, row_type, key_columns)),
        decoder_(make_decoder(spec.format, spec.options,
                              spec.format == Format::Csv ? csv_layout(spec, targets_) : CsvLayout(),
                              schemas_.get())),
        filler_(spec, targets_, schemas_.get()),
        transform_(spec, targets_) {
    if (!key_columns.empty() && spec.options.deletes()) {
      tombstones_.emplace(spec, targets_, filler_, transform_, schemas_.get());
    }
    if (spec.options.envelope != Envelope::None) {
      changes_.emplace(spec, filler_, transform_, tombstones_ ? &*tombstones_ : nullptr);
    }
    if (spec.options.on_new_field != OnNewField::Ignore) new_fields_.emplace(spec, targets_, schemas_.get());
  }

  void build(std::span<const Message> messages, const BuildLimits& limits, RowBatch& batch) {
    context_bytes_before_ = MemoryContextMemAllocated(CurrentMemoryContext, false);
    awaited_.reset();
    ends_early_ = is_sampling_ = false;
    adds_columns_ = limits.adds_columns;
    if (new_fields_) new_fields_->start_batch();
    filler_.start_batch();
    batch.rows.reserve(std::min(messages.size(), limits.rows));
    batch.verdicts.reserve(messages.size());
    batch.first_rows.reserve(messages.size() + 1);
    if (kafka::is_worth_a_thread(messages)) pg::prepare_for_threads();
    DecodeAhead decoded(*decoder_, messages);
    const auto has_more = [&] {
      if (batch.halt || awaited_ || ends_early_ || batch.message_count() == messages.size()) return false;
      if (is_sampling_ && batch.message_count() == most_samples) return false;
      return batch.message_count() == 0 ||
             (batch.rows.size() < limits.rows && bytes_of(batch) < limits.bytes);
    };
    // Rows are only memory, so those made before an error outlive the rollback that the error needs.
    while (has_more()) {
      bool in_message = false;
      try {
        pg::in_subtransaction([&] {
          in_message = true;
          while (has_more()) add_or_reject(messages[batch.message_count()], decoded, batch);
          in_message = false;
        });
      } catch (const Error& error) {
        if (!in_message) throw;
        settle_failure(error, batch);
      }
    }
    scratch_.reset();
    if (awaited_ && batch.message_count() == 0) throw SchemaUnavailable(*awaited_);
    if (is_sampling_ && new_fields_) {
      batch.clear();
      batch.new_columns = new_fields_->columns();
    }
  }

  RowFiller& filler() { return filler_; }
  Transform& transform() { return transform_; }
  size_t row_width() const { return targets_.all.size(); }

 private:
  static constexpr size_t most_samples = 1000;

  size_t bytes_of(const RowBatch& batch) const {
    const size_t context_bytes = MemoryContextMemAllocated(CurrentMemoryContext, false);
    return batch.arena.reserved_bytes() + context_bytes - std::min(context_bytes, context_bytes_before_);
  }

  // Throws only what needs a rollback, or is no fault of the message.
  void add_or_reject(const Message& message, DecodeAhead& decoded, RowBatch& batch) {
    pg::check_for_interrupts();
    try {
      add_rows(message, decoded.records_of(batch.message_count()), batch);
      // A truncate can take long, so it has a transaction to itself.
      ends_early_ =
          changes_ && std::any_of(batch.rows.begin() + batch.first_rows.back(), batch.rows.end(),
                                  [](const Row& row) { return row.operation == Operation::Truncate; });
      if (ends_early_ && batch.message_count() > 0) return forget_message(batch);
      if (new_fields_ && adds_columns_ && new_fields_->needs_columns(message)) {
        // The messages before it need not wait for the table's lock.
        is_sampling_ |= batch.message_count() == 0;
        ends_early_ |= !is_sampling_;
        if (!is_sampling_) return forget_message(batch);
      }
      filler_.keep_inferred_units(batch);
      finish_message(batch.rows.size() > batch.first_rows.back() ? Verdict::Loaded : Verdict::Skipped, batch);
    } catch (const SchemaUnavailable& unavailable) {
      forget_message(batch);
      awaited_ = unavailable;
    } catch (const MisorderedHeader& error) {
      batch.halt = error;
    } catch (const Error& error) {
      if (!error.raised_in.empty() || fault_in_conversion(error) == Fault::Environment) throw;
      settle_failure(error, batch);
    }
  }

  void add_rows(const Message& message, std::span<const Value> records, RowBatch& batch) {
    scratch_.reset();
    if (new_fields_) new_fields_->start_message();
    if (!message.value || (records.size() == 1 && records.front().is_null()))
      return add_tombstone(message, batch);
    if (records.empty()) return;
    if (changes_) changes_->start_message(message, records);
    filler_.start_message(message, records, scratch_);
    if (records.size() * (filler_.row_bytes() + sizeof(Row)) > max_expanded_bytes) throw expands_too_far();
    const size_t bytes_before = bytes_of(batch) + scratch_.reserved_bytes();
    for (size_t i = 0; i < records.size(); ++i) {
      pg::check_for_interrupts();
      try {
        const size_t rows_before = batch.rows.size();
        add_row(records[i], batch);
        if (new_fields_) note_new_fields(*new_fields_, std::span(batch.rows).subspan(rows_before));
      } catch (Error& error) {
        if (records.size() == 1) throw;
        error.detail += concat(error.detail.empty() ? "" : " ", "This is record ", i + 1, " of ",
                               records.size(), " in the message.");
        throw;
      }
      const size_t bytes = bytes_of(batch) + scratch_.reserved_bytes() + i * sizeof(Row);
      if (bytes > bytes_before + max_expanded_bytes) throw expands_too_far();
    }
  }

  void add_tombstone(Message message, RowBatch& batch) {
    if (!tombstones_ || !tombstones_delete_) return;
    message.value.reset();
    tombstones_->start_message(message, {}, scratch_);
    batch.rows.push_back(tombstones_->row_from_key(message, "tombstone", scratch_, batch));
  }

  void add_row(const Value& record, RowBatch& batch) {
    if (changes_) return changes_->add_rows(record, scratch_, batch);
    Row row = filler_.fill(record, scratch_, batch);
    if (transform_.apply(row, batch.arena)) batch.rows.push_back(row);
  }

  // Those of a row that the filter drops do not count.
  void note_new_fields(NewFields& new_fields, std::span<const Row> rows) {
    const std::optional<RowFiller::Untaken> untaken = filler_.take_untaken();
    if (untaken && !rows.empty() && rows.back().operation == Operation::Write)
      new_fields.note(untaken->record, untaken->fields, scratch_);
  }

  void forget_message(RowBatch& batch) {
    batch.rows.resize(batch.first_rows.back());
    filler_.forget_inferred_units();
  }

  void settle_failure(const Error& error, RowBatch& batch) {
    forget_message(batch);
    switch (fault_in_conversion(error)) {
      case Fault::Environment: throw Error(error);
      case Fault::Unknown: batch.halt = error; break;
      case Fault::Message:
        batch.rejections.emplace(batch.message_count(), error);
        finish_message(Verdict::Rejected, batch);
        break;
    }
  }

  static void finish_message(Verdict verdict, RowBatch& batch) {
    batch.verdicts.push_back(verdict);
    batch.first_rows.push_back(static_cast<uint32_t>(batch.rows.size()));
  }

  const bool tombstones_delete_;
  const std::shared_ptr<SchemaSource> schemas_;
  std::optional<SchemaUnavailable> awaited_;
  Targets targets_;
  std::unique_ptr<Decoder> decoder_;
  RowFiller filler_;
  Transform transform_;
  std::optional<Tombstones> tombstones_;
  std::optional<ChangeRows> changes_;
  std::optional<NewFields> new_fields_;
  bool adds_columns_ = false;
  bool ends_early_ = false;
  bool is_sampling_ = false;  // The first message needs columns, and the others only help to type them.
  Arena scratch_;
  size_t context_bytes_before_ = 0;
};

RowBuilder::RowBuilder(const StreamSpec& spec, Oid row_type, std::shared_ptr<SchemaSource> schemas,
                       const std::vector<size_t>& key_columns)
    : pipeline_(std::make_unique<Pipeline>(spec, row_type, std::move(schemas), key_columns)) {}

RowBuilder::~RowBuilder() = default;

void RowBuilder::go_by_message_alone() {
  pipeline_->filler().go_by_message_alone();
}

std::vector<ComputedColumn> RowBuilder::computed_columns() const {
  return pipeline_->transform().computed_columns();
}

NullableDatum RowBuilder::compute(size_t column, const Row& row, Arena& arena) {
  return pipeline_->transform().compute(column, row, arena);
}

size_t RowBuilder::row_width() const {
  return pipeline_->row_width();
}

void RowBuilder::build(std::span<const Message> messages, const BuildLimits& limits, RowBatch& batch) {
  pipeline_->build(messages, limits, batch);
}

}  // namespace kafka_stream
