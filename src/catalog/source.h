#pragma once

#include <memory>
#include <string>
#include <vector>

#include "catalog/streams.h"
#include "kafka/client.h"
#include "kafka/position.h"

namespace kafka_stream::catalog {

// Where a stream reads from.
class Source {
 public:
  // Refuses a stream whose owner may not use its brokers.
  explicit Source(const Stream& stream);

  // The stream's own `kafka` option goes over `tuning`.
  std::shared_ptr<kafka::Client> connect(kafka::Properties tuning = {}) const;

  bool selects(const kafka::Partition& partition) const;

  // The partitions that the stream reads. It blocks, so ask through a Request, with a copy of this.
  kafka::Survey survey(kafka::Client& client) const;

  // The same, for a user's call: waits for the answer, and refuses a selection of no partitions.
  kafka::Survey survey_now(const std::shared_ptr<kafka::Client>& client) const;

 private:
  kafka::Properties connection_;
  std::vector<std::string> topics_;
  Options options_;
};

kafka::Position parse_position(std::string_view text);

// As resolve_position, with the partitions that it does not name at their beginning.
kafka::Offsets resolve_start(kafka::Client& client, const kafka::Position& position,
                             const kafka::Survey& survey);

}  // namespace kafka_stream::catalog
