#include "kafka/settings.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/setting.h"
#include "kafka/handles.h"

namespace kafka_stream::kafka {
namespace {

constexpr size_t longest_client_id = 200;

const std::vector<std::string_view>& tuning_names() {
  static const std::vector<std::string_view> names{
      "broker.address.family",
      "broker.address.ttl",
      "check.crcs",
      "client.id",
      "client.rack",
      "connections.max.idle.ms",
      "debug",
      "fetch.error.backoff.ms",
      "fetch.max.bytes",
      "fetch.message.max.bytes",
      "fetch.min.bytes",
      "fetch.queue.backoff.ms",
      "fetch.wait.max.ms",
      "max.partition.fetch.bytes",
      "metadata.max.age.ms",
      "queued.max.messages.kbytes",
      "queued.min.messages",
      "receive.message.max.bytes",
      "reconnect.backoff.max.ms",
      "reconnect.backoff.ms",
      "socket.connection.setup.timeout.ms",
      "socket.keepalive.enable",
      "socket.nagle.disable",
      "socket.receive.buffer.bytes",
      "socket.send.buffer.bytes",
      "socket.timeout.ms",
      "topic.metadata.refresh.interval.ms",
  };
  return names;
}

// The contexts left out, "security" and "conf" among them, can print credentials.
constexpr std::array<std::string_view, 11> debug_contexts{"generic", "broker", "topic",   "metadata",
                                                          "feature", "queue",  "msg",     "protocol",
                                                          "cgrp",    "fetch",  "consumer"};

}  // namespace

std::optional<Address> parse_address(std::string_view text) {
  constexpr std::string_view scheme = "plaintext://";
  if (lower_ascii(text).starts_with(scheme)) text.remove_prefix(scheme.size());
  Address address;
  const size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && !text.ends_with(']')) {
    address.port = parse_integer<uint16_t>(text.substr(colon + 1)).value_or(0);
    text = text.substr(0, colon);
  }
  const bool is_ipv6 = text.starts_with('[') && text.ends_with(']');
  address.host = lower_ascii(is_ipv6 ? text.substr(1, text.size() - 2) : text);
  const std::string_view allowed = is_ipv6 ? "0123456789abcdef:." : "0123456789abcdefghijklmnopqrstuvwxyz-._";
  if (address.port == 0 || address.host.empty() ||
      address.host.find_first_not_of(allowed) != std::string::npos) {
    return std::nullopt;
  }
  return address;
}

Properties overlay(Properties base, const Properties& top) {
  for (const auto& [name, value] : top) {
    base[name == "max.partition.fetch.bytes" ? "fetch.message.max.bytes" : name] = value;
  }
  return base;
}

void check_brokers(std::string_view brokers) {
  const std::vector<std::string_view> addresses = split(brokers, ',');
  if (std::all_of(addresses.begin(), addresses.end(), parse_address)) return;
  // The value is not quoted, as a common mistake is a URL with a password in it.
  throw Error(sqlstate::invalid_parameter, "invalid list of brokers")
      .with_hint(R"(Give host names and ports, such as "kafka1:9092,kafka2:9092".)");
}

void check_tuning(const Properties& tuning) {
  const Conf trial(rd_kafka_conf_new());
  for (const auto& [name, value] : tuning) {
    if (std::find(tuning_names().begin(), tuning_names().end(), name) == tuning_names().end()) {
      throw Error(sqlstate::invalid_parameter,
                  concat("property ", in_quotes(name), " is not allowed in option \"kafka\""))
          .with_detail("Only tuning properties are allowed, never addresses or credentials.")
          .with_hint(concat("The nearest allowed name is ", in_quotes(nearest(name, tuning_names())), "."));
    }
    // With no pause at all, librdkafka would ask the brokers as fast as they answer.
    if (name.ends_with(".ms") && name != "connections.max.idle.ms") {
      Setting(concat("property ", in_quotes(name)), Value::string(value))
          .integer(name.starts_with("reconnect.") ? 1 : 5, INT32_MAX);
    }
    if (name == "fetch.min.bytes")
      Setting("property \"fetch.min.bytes\"", Value::string(value)).integer(1, INT32_MAX);
    // librdkafka 2.1 to 2.4 crash on one of about 270 bytes.
    if (name == "client.id" && value.size() > longest_client_id) {
      throw Setting("property \"client.id\"", Value::string(value))
          .invalid(concat("a name of at most ", longest_client_id, " bytes"));
    }
    // librdkafka puts it into its JSON statistics as it is.
    if (name == "client.id" && std::any_of(value.begin(), value.end(), [](unsigned char byte) {
          return byte < ' ' || byte == '"' || byte == '\\';
        })) {
      throw Setting("property \"client.id\"", Value::string(value))
          .invalid("a name without quotes, backslashes or control characters");
    }
    if (name == "debug") {
      for (const std::string_view context : split(value, ',')) {
        Setting("property \"debug\"", Value::string(context)).choice(debug_contexts);
      }
    }
    set_property(trial.get(), name, value);
  }
}

}  // namespace kafka_stream::kafka
