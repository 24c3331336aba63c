// kafka_stream_preview.

#include "pg/function_call.h"

#include "api/message_text.h"
#include "api/row_preview.h"
#include "base/fault.h"
#include "base/text.h"
#include "catalog/sample.h"
#include "catalog/schemas.h"
#include "load/load.h"
#include "load/partition_times.h"
#include "pg/schema_wait.h"
#include "pg/transaction.h"

extern "C" {
#include "access/xact.h"
#include "storage/lmgr.h"
}

namespace kafka_stream {
namespace {

constexpr BuildLimits chunk_limits{10'000, size_t{16} << 20};
constexpr std::string_view read_only_transaction = "25006";

struct Outcome {
  std::optional<pg::Jsonb> rows;
  std::optional<pg::LossyText> error;
};

Outcome failed(const Error& error) {
  return {std::nullopt, pg::LossyText{error.describe()}};
}

void and_roll_back(const std::function<void()>& work) {
  struct Done : std::exception {};
  try {
    pg::in_subtransaction([&] {
      work();
      throw Done();
    });
  } catch (const Done&) {
    return;
  }
}

// The function's name is the same in every translation.
bool moves_sequence(const Error& refusal) {
  return refusal.message.find("nextval()") != std::string::npos ||
         refusal.message.find("setval()") != std::string::npos;
}

// No rollback takes back a step of a sequence. So `work` is read-only, unless it turns out to write a table.
void leaving_no_trace(const std::function<void()>& work) {
  try {
    return and_roll_back([&] {
      XactReadOnly = true;
      work();
    });
  } catch (Error& error) {
    if (error.sqlstate != read_only_transaction) throw;
    if (moves_sequence(error)) {
      error.detail = "A preview changes nothing, so it cannot run an expression that moves a sequence.";
      error.hint = "Call the sequence in the column's default instead.";
      throw;
    }
  }
  and_roll_back(work);
}

class Preview {
 public:
  Preview(catalog::Stream stream, bool messages_are_typed)
      : stream_(std::move(stream)), are_typed_(messages_are_typed), schemas_(catalog::schemas_of(stream_)) {}

  // For the first few of the messages, and at least one.
  std::vector<Outcome> next(std::span<const Message> messages) {
    StreamSpec spec = spec_for_loading(stream_);
    if (are_typed_) spec.options.encoding.clear();
    std::vector<Outcome> outcomes;
    std::vector<InferredUnit> units;
    leaving_no_trace([&] {
      pg::as_role(stream_.owner, [&] {
        pg::with_settings({{"row_security", "on"}}, [&] {
          with_spec_settings(spec, [&] { outcomes = try_out(spec, messages, units); });
        });
      });
    });
    // Only in this copy of the stream, where they hold for the later messages.
    for (const InferredUnit& inferred : units) {
      MappingEntry& entry = stream_.entry_for(inferred.column);
      entry.unit = inferred.unit;
      entry.unit_inferred = true;
    }
    return outcomes;
  }

 private:
  std::vector<Outcome> try_out(const StreamSpec& spec, std::span<const Message> messages,
                               std::vector<InferredUnit>& units) const {
    const TargetTable target = describe_target(stream_.target);
    const std::optional<Key> key = resolve_key(target, spec);
    RowBuilder builder(spec, target.row_type, schemas_, key ? key->columns() : std::vector<size_t>());
    RowBatch batch;
    awaiting_schemas([&] { builder.build(messages, chunk_limits, batch); });
    if (spec.options.partition_interval) {
      const PartitionScheme scheme(target, spec.options);
      PartitionLayout layout(target.relation, scheme);
      judge_times(batch, target, spec.options, scheme, layout);
    }
    units = batch.inferred_units;

    std::vector<Outcome> outcomes;
    pg::with_spi([&] {
      RowPreview preview(target, spec, are_typed_);
      for (uint32_t i = 0; i < batch.message_count(); ++i) {
        outcomes.push_back(batch.verdicts[i] == Verdict::Rejected
                               ? failed(batch.rejections.at(i))
                               : describe(batch.rows_of(i, i + 1), preview));
      }
    });
    if (batch.halt) outcomes.push_back(failed(*batch.halt));
    return outcomes;
  }

  static Outcome describe(std::span<const Row> rows, RowPreview& preview) {
    std::vector<std::string> objects;
    try {
      pg::in_subtransaction([&] {
        for (const Row& row : rows) pg::in_memory_context([&] { objects.push_back(preview.describe(row)); });
      });
    } catch (const Error& error) {
      if (fault_in_write(error) == Fault::Environment) throw;
      return failed(error);
    }
    return {pg::Jsonb{concat('[', join(objects, ","), ']')}, std::nullopt};
  }

  catalog::Stream stream_;
  const bool are_typed_;
  const std::shared_ptr<SchemaSource> schemas_;
};

kafka::Sample typed_sample(const std::vector<std::string>& texts) {
  kafka::Sample sample;
  for (const std::string& text : texts) sample.messages.emplace_back().value = sample.arena->copy(text);
  return sample;
}

Datum preview(FunctionCallInfo call_info) {
  const pg::Arguments arguments(call_info);
  const catalog::Stream stream = catalog::own_stream(arguments.required<std::string>(0, "name"));
  if (!OidIsValid(stream.target)) throw Error(catalog::target_dropped().error);
  const auto texts = arguments.optional<std::vector<std::string>>(1);
  const kafka::Sample sample =
      texts ? typed_sample(*texts)
            : catalog::sample_topic(catalog::Source(stream), arguments.required<int32_t>(2, "n"));
  catalog::warn_if_cut_short(sample);
  pg::call([&] { LockRelationOid(stream.target, AccessShareLock); });

  Preview preview(stream, texts.has_value());
  const StreamSpec spec = texts ? StreamSpec() : stream.spec();
  MessageText text(catalog::schemas_of(stream), spec);
  pg::ResultSet result(call_info);
  for (std::span<const Message> left = sample.messages; !left.empty();) {
    pg::in_memory_context([&] {
      for (const Outcome& outcome : preview.next(left)) {
        result.add(text.of(left.front()), outcome.rows, outcome.error);
        left = left.subspan(1);
      }
    });
  }
  return 0;
}

}  // namespace
}  // namespace kafka_stream

KAFKA_STREAM_SQL_FUNCTION(kafka_stream_preview, kafka_stream::preview)
