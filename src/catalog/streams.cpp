#include "catalog/streams.h"

#include "base/arena.h"
#include "base/text.h"
#include "catalog/lock.h"
#include "catalog/owners.h"
#include "catalog/query.h"
#include "format/json.h"
#include "pg/guard.h"
#include "pg/privileges.h"

namespace kafka_stream::catalog {
namespace {

using std::string;

std::vector<MappingEntry> read_mapping(const string& name) {
  std::vector<MappingEntry> mapping;
  for (Record& record : query(R"(
      SELECT column_name, field_name, unmapped, source, unit, unit_inferred, scale, type, expr, search_path,
             type_inferred
      FROM kafka_stream.mappings WHERE stream = $1 ORDER BY column_name COLLATE "C")",
                              name)) {
    MappingEntry& entry = mapping.emplace_back();
    entry.column = record.next<string>();
    entry.field_name = record.next<string>();
    entry.unmapped = record.next<bool>();
    entry.source = record.next_optional<string>();
    if (const auto unit = record.next_optional<string>()) entry.unit = parse_unit(*unit);
    entry.unit_inferred = record.next<bool>();
    entry.scale = record.next_optional<int32_t>();
    entry.type = record.next_optional<string>();
    entry.expr = record.next_optional<string>();
    entry.search_path = record.next_optional<string>().value_or("");
    entry.type_inferred = record.next<bool>();
  }
  return mapping;
}

void save_mapping(const Stream& stream) {
  query("DELETE FROM kafka_stream.mappings WHERE stream = $1", stream.name);
  for (const MappingEntry& entry : stream.mapping) {
    const auto unit = entry.unit == TimeUnit::None ? std::nullopt : std::optional(name_of(entry.unit));
    query(R"(
        INSERT INTO kafka_stream.mappings
            (stream, column_name, field_name, unmapped, source, unit, unit_inferred, scale, type, expr,
             search_path, type_inferred)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, nullif($11, ''), $12))",
          stream.name, entry.column, entry.field_name, entry.unmapped, entry.source, unit,
          entry.unit_inferred, entry.scale, entry.type, entry.expr, entry.search_path, entry.type_inferred);
  }
}

std::vector<string> first_column(std::vector<Record> records) {
  std::vector<string> texts;
  texts.reserve(records.size());
  for (Record& record : records) texts.push_back(record.next<string>());
  return texts;
}

std::optional<Stream> find_own_stream(const string& name) {
  std::optional<Stream> stream = find_stream(name);
  if (stream && !pg::acts_for(stream->owner)) {
    throw Error(sqlstate::insufficient_privilege, concat("must be owner of stream ", in_quotes(name)));
  }
  return stream;
}

Stream or_does_not_exist(std::optional<Stream> stream, const string& name) {
  if (stream) return std::move(*stream);
  throw Error(sqlstate::undefined_object, concat("stream ", in_quotes(name), " does not exist"));
}

}  // namespace

StreamSpec Stream::spec() const {
  Arena arena;
  StreamSpec spec{format,
                  mode,
                  parse_options(parse_json(options, arena)),
                  mapping,
                  csv_positions,
                  search_path,
                  filter_search_path,
                  then_search_path,
                  MessageOrder::Total,
                  {},
                  {}};
  if (!spec.options.timezone) spec.options.timezone = default_timezone;
  return spec;
}

MappingEntry& Stream::entry_for(const string& column) {
  for (MappingEntry& entry : mapping) {
    if (entry.column == column) return entry;
  }
  MappingEntry& added = mapping.emplace_back();
  added.column = added.field_name = column;
  return added;
}

std::vector<DroppedTarget> dropped_targets() {
  std::vector<DroppedTarget> dropped;
  for (Record& record : query(R"(
      SELECT objid, CASE WHEN objsubid > 0 THEN address_names[3] END FROM pg_event_trigger_dropped_objects()
      WHERE classid = 'pg_class'::regclass AND objid IN (SELECT target::oid FROM kafka_stream.streams))")) {
    dropped.push_back({record.next<Oid>(), record.next_optional<string>()});
  }
  return dropped;
}

std::optional<Stream> find_stream(const string& name) {
  std::vector<Record> records = query(R"(
      SELECT owner, topic, target, brokers, profile, format, mode, options, start_from, csv_positions, default_timezone,
             search_path, filter_search_path, then_search_path
      FROM kafka_stream.streams WHERE name = $1)",
                                      name);
  if (records.empty()) return std::nullopt;
  Record& record = records.front();
  return Stream{.name = name,
                .owner = record.next<Oid>(),
                .topic = record.next<string>(),
                .target = record.next<Oid>(),
                .brokers = record.next_optional<string>(),
                .profile = record.next_optional<string>(),
                .format = parse_format(record.next<string>()),
                .mode = parse_mode(record.next<string>()),
                .options = record.next<pg::Jsonb>().text,
                .start_from = record.next_optional<string>(),
                .csv_positions = record.next<std::vector<string>>(),
                .default_timezone = record.next<string>(),
                .search_path = record.next<string>(),
                .filter_search_path = record.next<string>(),
                .then_search_path = record.next<string>(),
                .mapping = read_mapping(name)};
}

std::vector<string> stream_names() {
  return first_column(query("SELECT name FROM kafka_stream.streams ORDER BY name"));
}

std::vector<string> streams_into(Oid target) {
  return first_column(query("SELECT name FROM kafka_stream.streams WHERE target = $1 ORDER BY name", target));
}

std::vector<string> streams_owned_by(Oid role) {
  return first_column(query("SELECT name FROM kafka_stream.streams WHERE owner = $1 ORDER BY name", role));
}

std::vector<string> streams_using(const string& profile) {
  return first_column(
      query("SELECT name FROM kafka_stream.streams WHERE profile = $1 ORDER BY name", profile));
}

Stream own_stream(const string& name) {
  return or_does_not_exist(find_own_stream(name), name);
}

Stream lock_own_stream(const string& name) {
  return or_does_not_exist(lock_own_stream_if_exists(name), name);
}

std::optional<Stream> lock_own_stream_if_exists(const string& name) {
  // Checking first keeps anyone else from holding up the stream with its lock.
  if (!find_own_stream(name)) return std::nullopt;
  lock_for_change(name);
  return find_own_stream(name);
}

void save_stream(const Stream& stream) {
  const std::optional<Stream> before = find_stream(stream.name);
  query(R"(
      INSERT INTO kafka_stream.streams AS s
          (name, owner, topic, target, brokers, format, mode, options, start_from, csv_positions,
           default_timezone, search_path, filter_search_path, then_search_path, profile)
      VALUES ($1, $2, $3, nullif($4, 0), $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
      ON CONFLICT (name) DO UPDATE
      SET owner = $2, topic = $3, target = excluded.target, brokers = $5, format = $6, mode = $7, options = $8,
          start_from = $9, csv_positions = $10, default_timezone = $11, search_path = $12,
          filter_search_path = $13, then_search_path = $14, profile = $15)",
        stream.name, stream.owner, stream.topic, stream.target, stream.brokers, name_of(stream.format),
        name_of(stream.mode), pg::Jsonb{stream.options}, stream.start_from, stream.csv_positions,
        stream.default_timezone, stream.search_path, stream.filter_search_path, stream.then_search_path,
        stream.profile);
  save_mapping(stream);
  grant_owner_rights(stream.owner);
  if (before && before->owner != stream.owner) release_owner_rights(before->owner);
}

int64_t delete_stream(const string& name) {
  const std::optional<Stream> before = find_stream(name);
  const auto letters = query(R"(
      WITH streams AS (DELETE FROM kafka_stream.streams WHERE name = $1),
           mappings AS (DELETE FROM kafka_stream.mappings WHERE stream = $1),
           fields AS (DELETE FROM kafka_stream.known_fields WHERE stream = $1),
           offsets AS (DELETE FROM kafka_stream.offsets WHERE stream = $1),
           controls AS (DELETE FROM kafka_stream.controls WHERE stream = $1),
           events AS (DELETE FROM kafka_stream.events WHERE stream = $1),
           partitions AS (DELETE FROM kafka_stream.made_partitions WHERE stream = $1),
           letters AS (DELETE FROM kafka_stream.dead_letters WHERE stream = $1 RETURNING id)
      SELECT count(*) FROM letters)",
                             name)
                           .front()
                           .next<int64_t>();
  if (before) release_owner_rights(before->owner);
  return letters;
}

bool claim_start_from(const string& name) {
  return !query(R"(
      UPDATE kafka_stream.streams SET start_from = NULL WHERE name = $1 AND start_from IS NOT NULL
      RETURNING true)",
                name)
              .empty();
}

bool save_inferred_unit(const string& name, const string& column, TimeUnit unit) {
  return !query(R"(
      INSERT INTO kafka_stream.mappings AS m (stream, column_name, field_name, unmapped, unit, unit_inferred)
      VALUES ($1, $2, $2, false, $3, true)
      ON CONFLICT (stream, column_name) DO UPDATE SET unit = $3, unit_inferred = true
      WHERE m.unit IS NULL OR m.unit = $3
      RETURNING true)",
                name, column, name_of(unit))
              .empty();
}

string merge_options(const string& options, const string& changes) {
  return query(R"(
      SELECT jsonb_strip_nulls($1 || $2 || CASE
          WHEN jsonb_typeof($1 -> 'kafka') = 'object' AND jsonb_typeof($2 -> 'kafka') = 'object'
          THEN jsonb_build_object('kafka', ($1 -> 'kafka') || ($2 -> 'kafka')) ELSE '{}' END))",
               pg::Jsonb{options}, pg::Jsonb{changes})
      .front()
      .next<pg::Jsonb>()
      .text;
}

}  // namespace kafka_stream::catalog
