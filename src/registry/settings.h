#pragma once

#include <optional>
#include <string>

#include "kafka/http.h"
#include "kafka/security.h"

namespace kafka_stream::registry {

struct Settings {
  // With no credentials, and no slash at its end.
  std::string url;
  kafka::HttpSettings http;
  // The registry's own options, to keep their secrets out of errors.
  kafka::Security security;

  bool operator==(const Settings& other) const { return url == other.url && http == other.http; }
};

// From a profile's options. None if they name no registry.
std::optional<Settings> read_settings(const kafka::Properties& options);

// Turns a user and password in schema_registry_url into options of their own.
void move_url_credentials(kafka::Properties& options);

}  // namespace kafka_stream::registry
