#include "format/json_decoder.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "format/frame.h"
#include "format/json.h"

namespace kafka_stream {
namespace {

Error not_an_object(std::string_view content) {
  Error error(sqlstate::invalid_json, "message is not a JSON object or an array of objects");
  error.detail = concat("Its text is ", in_quotes(content), ".");
  if (content.starts_with("\"{") || content.starts_with("\"[")) {
    error.hint = "The producer seems to encode its JSON twice, which makes it one string.";
  } else if (content.find("{\"") != std::string_view::npos) {
    error.hint = "Have the producer send the JSON with no text before it.";
  } else if (content.find_first_of(",;\t|") != std::string_view::npos) {
    error.hint = "If it is CSV, set format to \"csv\".";
  }
  return error;
}

Error payload_is_no_object() {
  return Error(sqlstate::invalid_json,
               R"(the "payload" of Kafka Connect's wrapper is not an object or an array of objects)")
      .with_hint(R"(To take it as the field "payload", set the option "unwrap" to false.)");
}

}  // namespace

std::span<const Value> JsonDecoder::read_records(const Message& /*message*/, std::string_view bytes,
                                                 Arena& arena) {
  const std::string_view text = as_text(without_json_prefix(bytes), arena);
  if (const std::optional<Value> payload = connect_.unwrap_known(text, arena)) {
    return arena.copy(std::span(&*payload, 1));
  }
  if (!text.starts_with('{')) {
    const std::string_view content = trim(text);
    if (content.empty()) return {};
    if (content.front() != '{' && content.front() != '[') throw not_an_object(content);
  }
  const std::span<const Value> records = parse_json_objects(text, arena);
  for (size_t i = 0; i < records.size(); ++i) {
    if (records[i].kind() == Kind::Record) continue;
    throw Error(sqlstate::invalid_json, concat("element ", i + 1, " of the JSON array is not an object"))
        .with_detail("Each element of a message's array becomes a row.");
  }
  return unwraps_ ? unwrap(records, text, arena) : records;
}

std::span<const Value> JsonDecoder::unwrap(std::span<const Value> records, std::string_view text,
                                           Arena& arena) {
  if (std::none_of(records.begin(), records.end(), ConnectJson::may_be_wrapper)) return records;
  const bool is_alone = records.size() == 1;
  TextAllowance allowance(text.size());
  std::vector<Value> unwrapped;
  for (const Value& record : records) {
    const Value payload = connect_.unwrap(record, arena, allowance, is_alone ? text : "").value_or(record);
    if (payload.is_null() && is_alone) return arena.copy(std::span(&payload, 1));
    if (payload.is_null()) continue;
    for (const Value& item : payload.kind() == Kind::Array ? payload.items() : std::span(&payload, 1)) {
      if (item.kind() != Kind::Record) throw payload_is_no_object();
      unwrapped.push_back(item);
    }
  }
  return arena.copy(std::span<const Value>(unwrapped));
}

}  // namespace kafka_stream
