#include "catalog/dead_letters.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.h"
#include "catalog/message_columns.h"
#include "catalog/query.h"

namespace kafka_stream::catalog {
namespace {

using std::optional;
using std::string;
using std::vector;

constexpr size_t longest_error = 4096;

// The hash tells a replayed message from one at the same offset of a recreated topic.
using Identity = std::tuple<std::string_view, int32_t, int64_t, int64_t>;

Identity identity_of(const Message& message) {
  return {message.topic, message.partition, message.offset, kafka::fingerprint_of(message).hash};
}

// Returns the identities of the edited dead letters, which stay.
std::set<Identity> forget_replayed(const string& stream, std::span<const Message> messages,
                                   const kafka::Advances& advances) {
  vector<string> topics;
  vector<int32_t> numbers;
  vector<int64_t> froms, ends;
  for (const auto& [partition, advance] : advances) {
    topics.push_back(partition.topic);
    numbers.push_back(partition.number);
    froms.push_back(advance.from_offset);
    ends.push_back(advance.to.next_offset);
  }
  vector<Record> letters = query(R"(
      SELECT d.*
      FROM unnest($2, $3, $4, $5) AS a (topic, partition, from_offset, end_offset),
      LATERAL (SELECT id, edited, topic, partition, message_offset, message_hash FROM kafka_stream.dead_letters
               WHERE stream = $1 AND topic = a.topic AND partition = a.partition
                 AND message_offset >= a.from_offset AND message_offset < a.end_offset OFFSET 0) d)",
                                 stream, topics, numbers, froms, ends);
  std::set<Identity> edited;
  if (letters.empty()) return edited;

  std::set<Identity> replayed;
  for (const Message& message : messages) replayed.insert(identity_of(message));
  vector<int64_t> replaced;
  for (Record& letter : letters) {
    const auto id = letter.next<int64_t>();
    const bool is_edited = letter.next<bool>();
    const auto topic = letter.next<string>();
    const auto found = replayed.find(
        Identity{topic, letter.next<int32_t>(), letter.next<int64_t>(), letter.next<int64_t>()});
    if (found == replayed.end()) continue;
    if (is_edited) {
      edited.insert(*found);
    } else {
      replaced.push_back(id);
    }
  }
  query("DELETE FROM kafka_stream.dead_letters WHERE id = ANY ($1) AND NOT edited", replaced);
  return edited;
}

// For retries, exactly. Each name and value is its length in decimal, a colon and its bytes; null is "-1:".
optional<pg::Bytea> raw_headers(std::span<const Header> headers, Arena& arena) {
  if (headers.empty()) return std::nullopt;
  string bytes;
  for (const Header& header : headers) {
    for (const optional<std::string_view>& part : {optional(header.name), header.value}) {
      bytes += part ? concat(part->size(), ':', *part) : "-1:";
    }
  }
  return pg::Bytea{arena.copy(bytes)};
}

std::span<const Header> parse_raw_headers(std::string_view bytes, Arena& arena) {
  const auto take_part = [&]() -> optional<std::string_view> {
    const size_t colon = std::min(bytes.find(':'), bytes.size());
    const optional<size_t> length = parse_integer<size_t>(bytes.substr(0, colon));
    bytes.remove_prefix(std::min(colon + 1, bytes.size()));
    if (!length) return std::nullopt;
    const std::string_view part = arena.copy(bytes.substr(0, *length));
    bytes.remove_prefix(part.size());
    return part;
  };
  vector<Header> headers;
  while (!bytes.empty()) headers.push_back({take_part().value_or(""), take_part()});
  return arena.copy(std::span<const Header>(headers));
}

}  // namespace

void store_dead_letters(const string& stream, std::span<const Message> messages,
                        const kafka::Advances& advances, const std::map<uint32_t, Error>& rejections) {
  if (messages.empty()) return;
  const std::set<Identity> edited = forget_replayed(stream, messages, advances);

  Arena arena;
  vector<string> topics, codes;
  vector<int32_t> numbers;
  vector<int64_t> offsets, hashes;
  vector<optional<pg::Bytea>> keys, values, raws;
  vector<optional<pg::Jsonb>> headers;
  vector<optional<pg::Timestamp>> times;
  vector<pg::LossyText> columns, causes;
  for (const auto& [index, error] : rejections) {
    if (index >= messages.size()) break;
    const Message& message = messages[index];
    const Identity identity = identity_of(message);
    if (edited.contains(identity)) continue;
    topics.emplace_back(message.topic);
    numbers.push_back(message.partition);
    offsets.push_back(message.offset);
    hashes.push_back(std::get<3>(identity));
    keys.push_back(as_bytea(message.key));
    values.push_back(as_bytea(message.value));
    headers.push_back(readable_headers(message.headers));
    raws.push_back(raw_headers(message.headers, arena));
    times.push_back(time_of(message));
    codes.push_back(error.sqlstate);
    columns.push_back({error.column});
    causes.push_back({string(clip(error.describe(), longest_error))});
  }
  if (topics.empty()) return;
  query(R"(
      INSERT INTO kafka_stream.dead_letters
          (stream, topic, partition, message_offset, message_hash, key, value, headers, raw_headers,
           message_time, sqlstate, column_name, error)
      SELECT $1, unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7), unnest($8), unnest($9),
             unnest($10), unnest($11), unnest(array_replace($12, '', NULL)), unnest($13))",
        stream, topics, numbers, offsets, hashes, keys, values, headers, raws, times, codes, columns, causes);
}

vector<int64_t> dead_letter_ids(const string& stream, const optional<vector<int64_t>>& ids) {
  return query(R"(
      SELECT ARRAY(SELECT id FROM kafka_stream.dead_letters WHERE stream = $1 AND ($2 IS NULL OR id = ANY ($2))
                   ORDER BY topic, partition, message_offset, id))",
               stream, ids)
      .front()
      .next<vector<int64_t>>();
}

vector<DeadLetter> take_dead_letters(std::span<const int64_t>& ids, size_t byte_limit, Arena& arena) {
  constexpr size_t most_letters = 1000;
  const auto next_bytes = [&](Record& record) -> optional<std::string_view> {
    const auto stored = record.next_optional<pg::Bytea>();
    return stored ? optional(arena.copy(stored->bytes)) : std::nullopt;
  };
  vector<DeadLetter> letters;
  for (; !ids.empty() && letters.size() < most_letters && arena.reserved_bytes() < byte_limit;
       ids = ids.subspan(1)) {
    for (Record& record : query(R"(
        SELECT topic, partition, message_offset, message_time, key, value, raw_headers
        FROM kafka_stream.dead_letters WHERE id = $1 FOR UPDATE)",
                                ids.front())) {
      Message message;
      message.topic = arena.copy(record.next<string>());
      message.partition = record.next<int32_t>();
      message.offset = record.next<int64_t>();
      if (const auto time = record.next_optional<pg::Timestamp>()) message.timestamp_ms = time->unix_millis();
      message.key = next_bytes(record);
      message.value = next_bytes(record);
      message.headers = parse_raw_headers(record.next<pg::Bytea>().bytes, arena);
      letters.push_back({ids.front(), message});
    }
  }
  return letters;
}

void delete_dead_letters(const vector<int64_t>& ids) {
  query("DELETE FROM kafka_stream.dead_letters WHERE id = ANY ($1)", ids);
}

void record_new_cause(int64_t id, const Error& error) {
  query(
      "UPDATE kafka_stream.dead_letters SET sqlstate = $2, column_name = nullif($3, ''), error = $4 WHERE id "
      "= $1",
      id, error.sqlstate, pg::LossyText{error.column},
      pg::LossyText{string(clip(error.describe(), longest_error))});
}

int64_t count_dead_letters(const string& stream, const kafka::Partition& partition, int64_t from_offset,
                           int64_t end_offset) {
  return query(R"(
      SELECT count(*) FROM kafka_stream.dead_letters
      WHERE stream = $1 AND topic = $2 AND partition = $3 AND message_offset >= $4 AND message_offset < $5)",
               stream, partition.topic, partition.number, from_offset, end_offset)
      .front()
      .next<int64_t>();
}

}  // namespace kafka_stream::catalog
