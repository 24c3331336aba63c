#pragma once

#include <future>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kafka/client.h"

// For finding out why a client cannot connect.
namespace kafka_stream::kafka {

struct Reach {
  bool ok = false;
  std::string detail;
};

// Resolves one broker's address and opens a TCP connection to it, in the background. It sends nothing.
class Dial {
 public:
  explicit Dial(std::string_view address);

  // The outcome, once: nothing while it is awaited.
  std::optional<Reach> poll();

 private:
  std::future<Reach> outcome_;
};

struct Cluster {
  std::vector<std::string> advertised;
  int topics = 0;
};

// It blocks, so ask it through a Request.
Cluster describe_cluster(Client& client);

}  // namespace kafka_stream::kafka
