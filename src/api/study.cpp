#include "api/study.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "catalog/sample.h"
#include "catalog/schemas.h"
#include "format/json.h"
#include "infer/csv_dialect.h"
#include "pg/broker_wait.h"
#include "pg/schema_wait.h"
#include "pg/transaction.h"
#include "registry/client.h"
#include "rows/row_builder.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace kafka_stream {

Study::Study(const catalog::Stream& stream, bool may_connect)
    : spec_(stream.spec()), schemas_(catalog::schemas_of(stream)) {
  if (may_connect && spec_.format != Format::Raw) sample(stream);
  // Given samples are text already, whatever the topic's encoding is.
  const bool has_only_samples = messages_.empty();
  if (has_only_samples || spec_.options.encoding.empty()) {
    for (const std::string& text : spec_.options.samples) messages_.emplace_back().value = given_.copy(text);
  }
  if (has_only_samples) spec_.options.encoding.clear();
  if (spec_.format == Format::Csv) {
    Arena arena;
    recognised_ = recognise_csv(messages_, parse_json(stream.options, arena), spec_.options);
    catalog::Stream completed = stream;
    completed.options = catalog::merge_options(stream.options, recognised_);
    const std::string encoding = spec_.options.encoding;
    spec_ = completed.spec();
    spec_.options.encoding = encoding;
  }
  findings_ = std::make_unique<Findings>(spec_, messages_, schemas_.get());
  const bool has_schemas = spec_.format == Format::Avro || spec_.format == Format::Protobuf;
  if (!findings_->has_rows() && has_schemas && may_connect) declare_latest_schema(stream);
}

// The newest show what is being sent now. The oldest have what is loaded first, and perhaps a header.
void Study::sample(const catalog::Stream& stream) {
  constexpr int64_t newest_count = 800;
  constexpr int64_t oldest_count = 200;
  const catalog::Source source(stream);
  newest_ = catalog::sample_topic(source, newest_count);
  if (newest_.is_cut_short || newest_.messages.size() == newest_count)
    oldest_ = catalog::sample_topic(source, oldest_count, "earliest");
  std::set_union(oldest_.messages.begin(), oldest_.messages.end(), newest_.messages.begin(),
                 newest_.messages.end(), std::back_inserter(messages_),
                 [](const Message& left, const Message& right) {
                   return std::tie(left.topic, left.partition, left.offset) <
                          std::tie(right.topic, right.partition, right.offset);
                 });
}

void Study::declare_latest_schema(const catalog::Stream& stream) {
  const catalog::Source source(stream);
  const auto settings =
      registry::read_settings(catalog::read_profile(stream.profile.value_or(""), stream.owner).options);
  if (!settings) return;
  const SchemaType type = spec_.format == Format::Avro ? SchemaType::Avro : SchemaType::Protobuf;
  for (const std::string& topic : source.topics()) {
    const auto schema =
        pg::ask(source.connect(), [settings = *settings, topic, type](kafka::Client& /*unused*/) {
          const std::optional<SchemaText> text = registry::Client(settings).fetch_latest(topic + "-value");
          if (!text || text->type != type) return std::shared_ptr<const Schema>();
          return type == SchemaType::Avro ? compile_avro(*text) : compile_protobuf(*text);
        });
    if (schema) findings_->declare(*schema);
  }
}

const Findings& Study::findings() const {
  if (findings_->has_rows()) return *findings_;
  throw Error(sqlstate::wrong_state, "cannot infer columns, as there is no message with a row to go by")
      .with_hint(R"(Give examples in the option "samples", or wait until the topic has messages.)");
}

void Study::rehearse(const catalog::Stream& stream) const {
  StreamSpec spec = stream.spec();
  spec.options.encoding = spec_.options.encoding;
  // A given sample has no key, offset or time for such a column.
  const auto needs_kafka = [](const MappingEntry& entry) {
    return entry.source && parse_source(*entry.source).origin != Origin::Record;
  };
  if (!spec.options.samples.empty() && std::any_of(spec.mapping.begin(), spec.mapping.end(), needs_kafka))
    return;
  const Oid row_type = pg::call([&] { return get_rel_type_id(stream.target); });
  constexpr size_t most_rows = 20'000;
  constexpr size_t most_bytes = size_t{64} << 20;
  RowBatch batch;
  pg::in_memory_context([&] {
    with_spec_settings(spec, [&] {
      RowBuilder builder(spec, row_type, schemas_);
      awaiting_schemas([&] { builder.build(messages_, {most_rows, most_bytes}, batch); });
    });
  });
  if (batch.rejections.empty()) return;
  Error first = batch.rejections.begin()->second;
  if (batch.rows.empty() && !spec.options.filter) throw Error(first);
  pg::report(WARNING, Error("01000", concat(batch.rejections.size(), " of the ", batch.message_count(),
                                            " sampled messages will be rejected"))
                          .with_detail(concat("The first: ", first.describe())));
}

}  // namespace kafka_stream
