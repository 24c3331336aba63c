#pragma once

#include "publish/outbox.h"

#include <map>
#include <memory>

extern "C" {
#include "access/transam.h"
}

namespace kafka_stream::fdw {

// Keeps a topic's messages in the order of their rows when several statements or partitions write to it at
// once, as a trigger's statement does inside another. Each keeps messages back, so before one adds to its
// own, it writes the others'. Dropping it calls nothing.
class OrderedWriter {
 public:
  OrderedWriter(const publish::Destination& destination, Oid user);
  OrderedWriter(const OrderedWriter&) = delete;
  OrderedWriter& operator=(const OrderedWriter&) = delete;
  ~OrderedWriter();

  // Only the statement that it belongs to calls these.
  void add(const kafka::Outgoing& message);
  void finish();

 private:
  void give_way();
  void resume();

  std::unique_ptr<publish::OutboxWriter> outbox_;
  std::multimap<std::string, OrderedWriter*>::iterator entry_;
  TransactionId added_in_ = InvalidTransactionId;  // Valid while it may be keeping messages back.
  // Another statement's subtransaction may yet roll back, so that writes a copy.
  std::unique_ptr<publish::OutboxWriter> written_copy_;
  TransactionId written_in_ = InvalidTransactionId;
};

}  // namespace kafka_stream::fdw
