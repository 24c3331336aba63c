#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "catalog/streams.h"
#include "infer/findings.h"
#include "kafka/sampler.h"

namespace kafka_stream {

// The messages that a stream, which need not be stored, is to read, and what they show.
class Study {
 public:
  // Reads the option `samples`, and the topic if `may_connect`.
  Study(const catalog::Stream& stream, bool may_connect);

  // Throws if there was nothing to go by.
  const Findings& findings() const;
  bool has_findings() const { return findings_->has_rows(); }

  // With the options that were recognised.
  const StreamSpec& spec() const { return spec_; }
  // Those, as a JSON object.
  const std::string& recognised_options() const { return recognised_; }

  // Loads the messages into rows that go nowhere. Warns if some are rejected, and throws if all are.
  void rehearse(const catalog::Stream& stream) const;

 private:
  void sample(const catalog::Stream& stream);
  void declare_latest_schema(const catalog::Stream& stream);

  StreamSpec spec_;
  std::string recognised_ = "{}";
  kafka::Sample oldest_;
  kafka::Sample newest_;
  Arena given_;
  std::vector<Message> messages_;
  std::shared_ptr<SchemaSource> schemas_;
  std::unique_ptr<Findings> findings_;
};

}  // namespace kafka_stream
