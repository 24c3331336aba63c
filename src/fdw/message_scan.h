#pragma once

#include "fdw/foreign_table.h"
#include "fdw/selection.h"
#include "kafka/range_reader.h"

namespace kafka_stream::fdw {

// Selected messages of a topic, from among those that it held when the statement began. It waits in a way
// that a cancel interrupts, and may be dropped at any point.
class MessageScan {
 public:
  // The scans of one `statement` see the same messages.
  MessageScan(const TopicTable& table, const catalog::Profile& profile, const EState* statement);
  MessageScan(const MessageScan&) = delete;
  MessageScan& operator=(const MessageScan&) = delete;
  ~MessageScan();

  void start(Selection selection);

  // They last until the next call, and there are none at the end.
  std::span<const Message> next();

  // Those that the selection then left out count too.
  int64_t messages_read() const { return messages_read_; }

 private:
  kafka::RangeReader& reader();
  std::shared_ptr<const kafka::Survey> survey_for(const TopicTable& table, const EState* statement);
  void skip_to_time(int64_t time_ms);
  bool start_next_run();

  const kafka::Properties connection_;
  std::optional<kafka::RangeReader> reader_;
  std::shared_ptr<const kafka::Survey> survey_;

  Selection selection_;
  kafka::Ranges ranges_;
  std::vector<NumberSet::Run> runs_left_;  // Of offsets, the next one last.
  bool is_in_run_ = false;
  size_t chunk_messages_ = 0;
  std::vector<Message> chunk_;
  int64_t messages_read_ = 0;
};

}  // namespace kafka_stream::fdw
