#include "worker/client_stats.h"

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "base/error.h"
#include "base/json_output.h"
#include "format/json.h"

namespace kafka_stream::worker {
namespace {

Value member(const Value& record, std::string_view name) {
  if (record.kind() != Kind::Record) return {};
  for (const Field& field : record.fields()) {
    if (field.name == name) return field.value;
  }
  return {};
}

std::vector<Field> members(const Value& record, std::initializer_list<std::string_view> names) {
  std::vector<Field> fields;
  for (const std::string_view name : names) fields.push_back({name, member(record, name)});
  return fields;
}

}  // namespace

std::string summarise_client_stats(std::string_view json, size_t limit) {
  Arena arena;
  // Brokers' names go into it unescaped. No stream is worth disturbing for its statistics.
  if (json.find('\\') != std::string_view::npos) return "{}";
  Value stats;
  try {
    stats = parse_json(json, arena);
  } catch (const Error&) {
    return "{}";
  }
  std::vector<Field> brokers;
  const Value all_brokers = member(stats, "brokers");
  for (const Field& broker :
       all_brokers.kind() == Kind::Record ? all_brokers.fields() : std::span<const Field>()) {
    if (member(broker.value, "source").text() == "logical" ||
        member(broker.value, "source").text() == "internal")
      continue;
    std::vector<Field> fields = members(broker.value, {"state", "connects", "disconnects", "req_timeouts"});
    fields.push_back({"rtt_avg", member(member(broker.value, "rtt"), "avg")});
    brokers.push_back({broker.name, Value::record(arena.copy(std::span<const Field>(fields)))});
  }
  for (;; brokers.pop_back()) {
    std::vector<Field> fields =
        members(stats, {"time", "tx", "tx_bytes", "rx", "rx_bytes", "rxmsgs", "rxmsg_bytes"});
    fields.push_back({"brokers", Value::record(brokers)});
    std::string summary;
    append_json(Value::record(fields), summary);
    if (summary.size() <= limit) return summary;
    if (brokers.empty()) return "{}";
  }
}

}  // namespace kafka_stream::worker
