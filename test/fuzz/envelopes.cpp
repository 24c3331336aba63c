#include "base/members.h"
#include "base/text.h"
#include "format/debezium.h"
#include "format/json.h"
#include "oracle.h"
#include "target.h"

namespace kafka_stream::fuzz {
namespace {

void check_change(const Change& change) {
  for (const Value& row : {change.before, change.after})
    require(row.is_null() || row.kind() == Kind::Record, "a change has a row that is no record");
  require(change.action != Change::Action::Write || !change.after.is_null(), "a write has no row");
  for (const Value& part : {change.before, change.after, change.op, change.source}) checked(part);
}

// The start of two messages, the end of the one that is judged, and the end of one that comes before it.
void open_envelope(Input& input, Arena& arena) {
  static const Options options;
  static const DebeziumEnvelope envelope(options);
  const std::string_view start = input.next();
  const std::string_view message = arena.copy(concat(start, input.next()));
  const std::string_view earlier = arena.copy(concat(start, input.next()));

  const auto decoder = make_decoder(Format::Json, options);
  const std::string alone = outcome(*make_decoder(Format::Json, options), message);
  outcome(*decoder, earlier);
  require_equal(alone, outcome(*decoder, message), "a remembered schema changed a message");

  for (const Value& record : decode(*decoder, message, arena)) {
    if (!record.is_null()) refusal_of([&] { check_change(envelope.open(record, arena)); });
  }
  check(declared_by_connect(member(parse_json(message, arena), "schema")));
}

std::vector<std::string> wrapped(std::string_view field_schema, std::string_view value) {
  return {concat(R"({"schema":{"type":"struct","fields":[{"field":"a",)", field_schema, R"(}]},"payload":)"),
          concat(R"({"a":)", value, "}}"), "{}}"};
}

}  // namespace

Target envelopes() {
  return {
      "envelopes",
      open_envelope,
      {{R"({"op":"u","before":{"id":1},"after":{"id":1,"t":"__debezium_unavailable_value","l":[95,95]},"source":{"ts_ms":1}})"},
       {R"({"schema":null,"payload":)",
        R"([{"id":1,"__deleted":"true","__op":"d","__source_ts_us":1,"__ts_ms":2}]})"},
       wrapped(R"("type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"})",
               R"("/wA=")"),
       wrapped(R"("type":"bytes","name":"io.debezium.data.Bits","parameters":{"length":"12"})", R"("BQ==")"),
       wrapped(R"("type":"array","items":{"type":"int64","name":"io.debezium.time.MicroTimestamp"})",
               "[1,null,9223372036825200000]"),
       wrapped(
           R"("type":"map","keys":{"type":"int32"},"values":{"type":"string","name":"io.debezium.time.IsoDate"})",
           R"([[1,"-0001-01-01Z"]])"),
       wrapped(
           R"("type":"struct","name":"io.debezium.data.VariableScaleDecimal","fields":[{"field":"value","type":"bytes"}])",
           R"({"scale":3,"value":"AQ=="})"),
       wrapped(R"("type":"struct","name":"io.debezium.data.SparseVector","fields":[])",
               R"({"dimensions":3,"vector":[{"key":1,"value":0.5}]})")},
      concat(
          json_words, connect_words(),
          R"("schema": "payload": "type": "struct" "array" "map" "bytes" "int32" "string" "fields":[ "field": )"
          R"("items": "keys": "values": "op":"c", "op":"t" "after": "before": "source": "__deleted":false, )"
          R"(__debezium_unavailable_value ts_ns +5877611-06-21 -2147483648)")};
}

}  // namespace kafka_stream::fuzz
