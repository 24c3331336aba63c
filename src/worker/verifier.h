#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/source.h"
#include "kafka/witness.h"
#include "worker/assignment.h"

namespace kafka_stream::worker {

using Witnesses = std::map<std::string, kafka::Witness>;

// If a topic is recreated and refilled between two fetches, librdkafka reads on from the old offsets and says
// nothing. So while messages flow, a second client now and then looks for one that was loaded before its last
// look. After a pause in fetching, which is when that can happen unseen, loading waits for it.
class Verifier {
 public:
  // `witnesses` outlives the link, which may end before it has checked them.
  Verifier(const catalog::Source& source, const kafka::Properties& tuning, Witnesses& witnesses,
           const kafka::Checkpoints& checkpoints);

  // Call after every batch, and now and then. Returns the losses that it has found, if any.
  std::vector<kafka::DataLoss> step(const kafka::Checkpoints& checkpoints);
  bool is_waiting() const { return request_.has_value(); }

  // Call between gathering and loading. While it says no, step() looks at once.
  bool allows_loading(Clock::duration longest_fetch_pause);

 private:
  void ask(const kafka::Checkpoints& checkpoints);

  const catalog::Source& source_;
  Clock::duration suspicious_pause_;
  Witnesses& witnesses_;
  Witnesses next_witnesses_;
  kafka::Checkpoints verified_to_;
  Clock::time_point due_;
  Clock::time_point asked_at_;
  Clock::duration last_wait_{};
  bool has_unchecked_pause_ = false;
  bool is_checking_pause_ = false;
  std::shared_ptr<kafka::Client> kept_client_;
  std::optional<kafka::Request<kafka::Testimony>> request_;
};

}  // namespace kafka_stream::worker
