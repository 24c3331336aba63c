#include "kafka/security.h"

#include <array>

#include "base/setting.h"

namespace kafka_stream::kafka {
namespace {

constexpr std::array<ProfileOption, 4> profile_options{{
    {"security.protocol"},
    {"sasl.mechanism"},
    {"sasl.username"},
    {"sasl.password", true},
}};

}  // namespace

const ProfileOption& profile_option(std::string_view name) {
  std::vector<std::string_view> known;
  for (const ProfileOption& option : profile_options) {
    if (option.name == name) return option;
    known.push_back(option.name);
  }
  throw unknown_name("profile option", name, known);
}

ProfileOption::Needs privilege_for(std::string_view name, std::string_view /*value*/) {
  return profile_option(name).needs;
}

void check_profile_value(std::string_view name, std::string_view value) {
  constexpr std::array<std::string_view, 4> protocols{"plaintext", "ssl", "sasl_plaintext", "sasl_ssl"};
  constexpr std::array<std::string_view, 3> mechanisms{"plain", "scram-sha-256", "scram-sha-512"};
  const Setting setting(concat("option ", in_quotes(profile_option(name).name)), Value::string(value));
  if (name == "security.protocol") setting.choice(protocols);
  if (name == "sasl.mechanism") setting.choice(mechanisms);
}

void check_profile(const Properties& options) {
  for (const auto& [name, value] : options) check_profile_value(name, value);
  const auto protocol = options.find("security.protocol");
  // librdkafka's default mechanism runs a shell command.
  if (protocol != options.end() && lower_ascii(protocol->second).starts_with("sasl") &&
      !options.contains("sasl.mechanism")) {
    throw Error(sqlstate::invalid_parameter, "SASL needs the option \"sasl.mechanism\"");
  }
}

}  // namespace kafka_stream::kafka
