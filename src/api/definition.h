#pragma once

#include <optional>
#include <string>

#include "catalog/controls.h"
#include "catalog/streams.h"
#include "pg/datum.h"

struct RangeVar;

// What the functions that make and change streams have in common.
namespace kafka_stream {

RangeVar* parse_relation_name(const std::string& name);

// Finds and locks the relation that a user names.
Oid resolve_target(const std::string& name, bool may_be_missing = false);

// With both null, the stream keeps what it has.
void set_connection(catalog::Stream& stream, std::optional<std::string> brokers,
                    std::optional<std::string> profile);

// Merges them into those that it has.
void set_options(catalog::Stream& stream, const std::optional<pg::Jsonb>& changes);

// Checks all that needs no broker, as the stream's owner. Also gives each of the target's columns its entry
// in the mapping, and fixes the positions of CSV fields if that has not been done.
void check_and_complete(catalog::Stream& stream);

// Starts a new revision in this state, which takes effect at commit. The stream must be locked.
void change_state(const catalog::Stream& stream, catalog::Wanted wanted,
                  const std::optional<catalog::Failure>& failure = std::nullopt);

// Stores a changed definition, and starts a new revision in the state that the stream is in.
void save_change(const catalog::Stream& stream);

std::string current_setting(const char* name);

}  // namespace kafka_stream
