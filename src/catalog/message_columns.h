#pragma once

#include <optional>

#include "base/message.h"
#include "pg/datum.h"

// A message's parts as dead letters and samples show them.
namespace kafka_stream::catalog {

std::optional<pg::Bytea> as_bytea(std::optional<std::string_view> bytes);
std::optional<pg::Timestamp> time_of(const Message& message);
std::optional<pg::Jsonb> readable_headers(std::span<const Header> headers);

}  // namespace kafka_stream::catalog
