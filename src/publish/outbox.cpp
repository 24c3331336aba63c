#include "publish/outbox.h"

#include "base/text.h"
#include "catalog/outbox.h"
#include "catalog/profiles.h"
#include "kafka/survey.h"
#include "pg/transaction.h"

namespace kafka_stream::publish {
namespace {

constexpr size_t row_bytes = size_t{512} << 10;
constexpr int32_t row_messages = 10'000;

void check(const Outgoing& message, const Destination& destination) {
  const size_t limit = std::min(destination.largest_message, max_message_bytes);
  if (message.size() > limit) {
    throw Error(
        sqlstate::limit_exceeded,
        concat("message of ", message.size(), " bytes is too large for topic ", in_quotes(destination.topic)))
        .with_detail(concat("A message's key, value and headers can have ", limit, " bytes in all."));
  }
  if (message.partition.value_or(0) < 0) {
    throw Error(sqlstate::out_of_range, "a message's partition cannot be negative");
  }
  // librdkafka would replace 0 with the present time.
  if (message.timestamp_ms.value_or(1) <= 0) {
    throw Error(sqlstate::datetime_overflow, "a message's timestamp must be later than 1970-01-01 00:00 UTC");
  }
}

}  // namespace

void (*after_write)(Oid profile) = nullptr;

OutboxWriter::OutboxWriter(Destination destination, Oid user)
    : destination_(std::move(destination)), user_(user) {
  if (kafka::parse_topics(destination_.topic) != std::vector{destination_.topic}) {
    throw Error(sqlstate::invalid_parameter,
                concat("cannot write to ", in_quotes(destination_.topic), ", which is not one topic"));
  }
  catalog::pin_profile(destination_.profile);
  profile_ = catalog::read_profile(destination_.profile, user).id;
}

void OutboxWriter::add(const Outgoing& message) {
  check(message, destination_);
  kafka::pack(message, packed_);
  if (++count_ >= row_messages || packed_.size() >= row_bytes) finish();
}

void OutboxWriter::finish() {
  if (count_ == 0) return;
  const auto& avro = destination_.avro;
  pg::in_memory_context([&] {
    catalog::add_to_outbox({destination_.profile, destination_.topic}, user_,
                           {.messages = count_,
                            .subject = avro ? std::optional(avro->subject) : std::nullopt,
                            .schema = avro ? avro->schema : "",
                            .payload = packed_});
  });
  packed_.clear();
  count_ = 0;
  if (after_write != nullptr) after_write(profile_);
}

}  // namespace kafka_stream::publish
