#include "fdw/ordered_writer.h"

#include "pg/guard.h"

extern "C" {
#include "access/xact.h"
}

namespace kafka_stream::fdw {
namespace {

std::multimap<std::string, OrderedWriter*>& writers_by_topic() {
  // Never destroyed, as a process that exits may free its statements after its statics.
  static auto* writers = new std::multimap<std::string, OrderedWriter*>;
  return *writers;
}

// Whether it is part of this transaction, and has not been rolled back.
bool stands(TransactionId subtransaction) {
  return TransactionIdIsCurrentTransactionId(subtransaction);
}

}  // namespace

OrderedWriter::OrderedWriter(const publish::Destination& destination, Oid user)
    : outbox_(std::make_unique<publish::OutboxWriter>(destination, user)),
      entry_(writers_by_topic().emplace(destination.topic, this)) {}

OrderedWriter::~OrderedWriter() {
  writers_by_topic().erase(entry_);
}

void OrderedWriter::add(const kafka::Outgoing& message) {
  resume();
  // Otherwise none has added since this one did.
  if (!TransactionIdIsValid(added_in_)) {
    const auto [first, last] = writers_by_topic().equal_range(entry_->first);
    for (auto other = first; other != last; ++other) other->second->give_way();
    added_in_ = pg::call(GetCurrentTransactionId);
  }
  outbox_->add(message);
}

void OrderedWriter::finish() {
  resume();
  outbox_->finish();
  added_in_ = InvalidTransactionId;
}

void OrderedWriter::give_way() {
  if (!stands(added_in_) || stands(written_in_)) return;
  auto copy = std::make_unique<publish::OutboxWriter>(*outbox_);
  copy->finish();
  written_in_ = pg::call(GetCurrentTransactionId);
  written_copy_ = std::move(copy);
}

// The statements run inside this one have ended by now, so what they wrote for it stays or is gone for good.
void OrderedWriter::resume() {
  if (!written_copy_) return;
  if (stands(written_in_)) outbox_.swap(written_copy_);
  written_copy_.reset();
  added_in_ = written_in_ = InvalidTransactionId;
  // Or statements that keep failing would each write the same messages again.
  outbox_->finish();
}

}  // namespace kafka_stream::fdw
