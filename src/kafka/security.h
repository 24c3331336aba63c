#pragma once

#include <string_view>

#include "kafka/settings.h"

// What a profile may say about connecting. Its options are passed to Client::open as properties.
namespace kafka_stream::kafka {

struct ProfileOption {
  enum class Needs { Nothing, ReadServerFiles, Superuser };

  std::string_view name;
  bool is_secret = false;
  Needs needs = Needs::Nothing;
};

// Throws, suggesting the nearest name, if a profile may not have this option.
const ProfileOption& profile_option(std::string_view name);

// What setting it to this value needs, which can be more than the name alone does.
ProfileOption::Needs privilege_for(std::string_view name, std::string_view value);

// Checks one value. It reads no file, loads nothing, and quotes no secret in its error.
void check_profile_value(std::string_view name, std::string_view value);

// Checks that a whole profile, secrets included, is complete and consistent, under the same rules.
void check_profile(const Properties& options);

bool is_profile_option(std::string_view name);

// Options that start so are for the schema registry, and never reach librdkafka.
inline constexpr std::string_view registry_prefix = "schema_registry_";
inline bool is_registry_option(std::string_view name) {
  return name.starts_with(registry_prefix);
}

enum class Mechanism { Plain, ScramSha256, ScramSha512, OAuthBearer, Gssapi, None };

// A profile's options, checked, and each in its one spelling.
struct Security {
  // Empty if it is not set.
  std::string option(const std::string& name) const;
  bool uses_tls() const;
  // For what a library or a peer has said, which may repeat what it was given.
  std::string without_secrets(std::string text) const;

  Mechanism mechanism = Mechanism::None;
  Properties options;
};

// Picks the profile's options out of a client's properties.
Security read_security(const Properties& properties);

}  // namespace kafka_stream::kafka
