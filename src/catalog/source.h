#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/streams.h"
#include "kafka/client.h"
#include "kafka/position.h"
#include "kafka/request.h"

namespace kafka_stream::catalog {

// Where a stream reads from, stored or not. For the main thread only.
class Source {
 public:
  // Refuses a stream whose owner may not use its profile or its brokers.
  explicit Source(const Stream& stream);

  // The stream's own `kafka` option goes over `tuning`.
  std::shared_ptr<kafka::Client> connect(kafka::Properties tuning = {}) const;
  std::shared_ptr<kafka::Client> connect_as_group(const std::string& group) const;
  bool connects_like(const Source& other) const { return connection_ == other.connection_; }

  bool has_pattern() const { return pattern_.has_value(); }
  // Empty if it has a pattern.
  const std::vector<std::string>& topics() const { return topics_; }
  bool selects(const kafka::Partition& partition) const;

 private:
  kafka::Properties connection_;
  std::vector<std::string> topics_;
  std::optional<std::string> pattern_;
  Options options_;
};

// Finds the partitions that a source selects, and their bounds, without waiting.
class Surveyor {
 public:
  // The source must outlive this.
  Surveyor(const Source& source, const std::shared_ptr<kafka::Client>& client);

  // As Request::poll.
  std::optional<kafka::Survey> poll();

 private:
  const Source& source_;
  std::shared_ptr<kafka::Client> client_;
  kafka::Request<kafka::Survey> request_;
  bool has_partitions_ = false;
};

// For a user's call. It waits, and says so if nothing is selected.
kafka::Survey survey_now(const Source& source, const std::shared_ptr<kafka::Client>& client);

kafka::Position parse_position(std::string_view text);

// The position as numbers. With `is_start`, partitions that it does not name are at their beginning.
kafka::Request<kafka::Offsets> request_position(const Source& source,
                                                const std::shared_ptr<kafka::Client>& client,
                                                const kafka::Position& position, const kafka::Survey& survey,
                                                bool is_start);

}  // namespace kafka_stream::catalog
