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

}  // namespace kafka_stream::kafka
