#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace kafka_stream::kafka {

// librdkafka's configuration, by its own names.
using Properties = std::map<std::string, std::string>;

// `base` with `top` over it, allowing for librdkafka's aliases.
Properties overlay(Properties base, const Properties& top);

struct Address {
  std::string host;
  uint16_t port = 9092;
};

// From host[:port].
std::optional<Address> parse_address(std::string_view text);

// Refuses anything but a comma-separated list of host[:port].
void check_brokers(std::string_view brokers);

// Refuses what a stream's `kafka` option may not set. librdkafka has properties that load code, run commands
// and write files, some under aliases, so only listed names ever reach it.
void check_tuning(const Properties& tuning);

}  // namespace kafka_stream::kafka
