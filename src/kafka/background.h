#pragma once

#include <functional>
#include <span>

#include "base/message.h"

// librdkafka's requests and its shutdown block, some without a limit, so they run on threads of their own.
// Nothing that runs there may call PostgreSQL.
namespace kafka_stream::kafka {

enum class AtExit { Await, Abandon };

// Runs `work`, which must not throw, on a detached thread that takes no signals. Then wakes the process.
void run_in_background(std::function<void()> work, AtExit at_exit = AtExit::Await);
// Whether any is running that is worth a short wait before the process exits.
bool has_background_work();

// One pipe for the process. It becomes readable when a client has events or background work ends.
int wakeup_read_fd();
int wakeup_write_fd();
void clear_wakeups();

// Whether reading or decoding this much takes long enough to pay for starting a thread.
bool is_worth_a_thread(std::span<const Message> messages);

}  // namespace kafka_stream::kafka
