#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "catalog/source.h"
#include "kafka/consumer.h"
#include "kafka/data_loss.h"
#include "kafka/request.h"
#include "worker/assignment.h"
#include "worker/mirror.h"
#include "worker/verifier.h"

namespace kafka_stream::worker {

// What a task remembers about lost messages from one link to the next.
struct LossMemory {
  bool is_suspected = false;
  // The partitions in which kafka_stream_skip has accepted a loss, and for how long that holds.
  std::set<kafka::Partition> accepted;
  Clock::time_point accepted_until;
  // For each topic, a message that was loaded since the topic was last known to be the same one.
  Witnesses witnesses;
};

// A task's connection to Kafka, from the first survey to reading. It never waits for the network.
//
//   opening --> (recovering from a loss --> spent)
//           --> open, with a consumer unless the stream is paused --> spent, when the partitions change
//
// It does not mend itself. After an error, or once it is spent, the task makes a new one, which starts from
// the stored offsets and checks them against Kafka.
class Link {
 public:
  Link(const Assignment& assignment, kafka::Properties tuning, LossMemory& losses);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  // Returns when it next needs a step, if nothing wakes the process before.
  Clock::time_point step(size_t tasks_in_worker);

  const std::shared_ptr<kafka::Login>& login() const { return client_->login(); }
  bool is_open() const { return is_open_; }
  Clock::time_point opened_at() const { return opened_at_; }
  std::optional<kafka::Partition> leaderless_partition() const;
  bool is_spent() const { return is_spent_; }
  // Null until it is open, and for a paused stream.
  kafka::Consumer* consumer() { return consumer_ ? &*consumer_ : nullptr; }
  bool is_behind() const;
  // Whether what the consumer has gathered is known to come from the same topics. If not, take another step.
  bool may_load() { return !verifier_ || verifier_->allows_loading(client_->take_longest_fetch_pause()); }
  bool is_verifying() const { return verifier_ && verifier_->is_waiting(); }

  // Call after taking many messages. Before librdkafka 2.2, a full queue stops fetching for a second even if
  // it is emptied at once, unless some request wakes the broker's thread. This sends one.
  void encourage_fetching();

  // Tells status how far the task is, and what it has loaded since it last did.
  void report_progress(int64_t rows, int64_t bytes) const;

  // Fails the stream, or starts to recover, as its options say.
  void handle_losses(const std::vector<kafka::DataLoss>& losses);

 private:
  void step_opening();
  void open(const kafka::Offsets& starts);
  kafka::Checkpoints settle_offsets(const kafka::Offsets& starts);
  void record_gaps(const kafka::Offsets& resume_at);
  void keep_surveying();
  void accept_full_survey(const kafka::Survey& survey);
  void relay_client_news();
  const kafka::Checkpoints& checkpoints() const { return consumer_ ? consumer_->checkpoints() : paused_at_; }
  Clock::duration survey_period() const;
  bool is_mine(const kafka::Partition& partition) const;
  kafka::Survey my_share(kafka::Survey survey) const;

  const Assignment& assignment_;
  LossMemory& losses_;
  std::unique_ptr<catalog::Source> source_;
  Options options_;
  bool is_paused_ = false;
  size_t tasks_in_worker_ = 1;
  std::optional<kafka::Position> start_from_;
  std::shared_ptr<kafka::Client> client_;

  std::optional<kafka::Request<kafka::Offsets>> starts_;
  std::vector<kafka::DataLoss> recovering_from_;
  std::optional<kafka::Request<kafka::Offsets>> recovery_;
  bool is_open_ = false;
  Clock::time_point opened_at_;
  bool is_spent_ = false;

  kafka::Survey survey_;
  std::optional<catalog::Surveyor> full_survey_;
  Clock::time_point full_survey_due_;
  std::optional<kafka::Request<kafka::Survey>> newest_survey_;
  bool wants_newest_ = false;

  kafka::Checkpoints paused_at_;
  std::optional<kafka::Consumer> consumer_;
  std::optional<Verifier> verifier_;
  std::optional<Mirror> mirror_;
};

}  // namespace kafka_stream::worker
