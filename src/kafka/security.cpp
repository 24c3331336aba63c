#include "kafka/security.h"

#include <array>

#include "base/setting.h"
#include "kafka/security_values.h"

namespace kafka_stream::kafka {
namespace {

using Needs = ProfileOption::Needs;

constexpr std::array<std::string_view, 4> protocols{"plaintext", "ssl", "sasl_plaintext", "sasl_ssl"};
// In the order of Mechanism.
constexpr std::array<std::string_view, 5> mechanisms{"plain", "scram-sha-256", "scram-sha-512", "oauthbearer",
                                                     "gssapi"};
constexpr std::array<std::string_view, 2> host_checks{"https", "none"};
constexpr std::array<std::string_view, 1> token_methods{"oidc"};

Setting setting_of(std::string_view name, std::string_view value) {
  return {concat("option ", in_quotes(name)), Value::string(value)};
}

template <const auto& names>
std::string one_of(std::string_view name, std::string_view value) {
  return std::string(names.at(setting_of(name, value).choice(names)));
}

std::string boolean(std::string_view name, std::string_view value) {
  return setting_of(name, trim(value)).boolean() ? "true" : "false";
}

struct Rule {
  ProfileOption option;
  // Checks a value, and returns it as the libraries want it.
  std::string (*clean)(std::string_view name, std::string_view value);
};

constexpr bool secret = true;
constexpr auto rules = std::to_array<Rule>({
    {{"security.protocol"}, one_of<protocols>},

    {{"ssl.ca.pem"}, clean_certificates},
    {{"ssl.ca.location", !secret, Needs::ReadServerFiles}, clean_line},
    {{"ssl.crl.location", !secret, Needs::ReadServerFiles}, clean_line},
    {{"ssl.certificate.pem"}, clean_certificates},
    {{"ssl.certificate.location", !secret, Needs::ReadServerFiles}, clean_line},
    {{"ssl.key.pem", secret}, clean_private_key},
    {{"ssl.key.location", !secret, Needs::ReadServerFiles}, clean_line},
    {{"ssl.key.password", secret}, clean_key_password},
    {{"ssl.endpoint.identification.algorithm"}, one_of<host_checks>},
    {{"enable.ssl.certificate.verification"}, boolean},

    {{"sasl.mechanism"}, one_of<mechanisms>},
    {{"sasl.mechanisms"}, one_of<mechanisms>},
    {{"sasl.username"}, clean_line},
    {{"sasl.password", secret}, clean_password},

    {{"sasl.oauthbearer.method"}, one_of<token_methods>},
    {{"sasl.oauthbearer.token.endpoint.url"}, clean_url},
    {{"sasl.oauthbearer.client.id"}, clean_line},
    {{"sasl.oauthbearer.client.secret", secret}, clean_password},
    {{"sasl.oauthbearer.scope"}, clean_line},
    {{"sasl.oauthbearer.extensions"}, clean_extensions},
    {{"https.ca.pem"}, clean_certificates},
    {{"https.ca.location", !secret, Needs::ReadServerFiles}, clean_line},

    {{"sasl.kerberos.principal", !secret, Needs::Superuser}, clean_line},
    {{"sasl.kerberos.service.name", !secret, Needs::Superuser}, clean_line},
    {{"sasl.kerberos.keytab", !secret, Needs::Superuser}, clean_line},
    {{"sasl.kerberos.keytab.base64", secret, Needs::Superuser}, decode_keytab},
    {{"sasl.kerberos.krb5.conf.location", !secret, Needs::Superuser}, clean_line},
    {{"sasl.kerberos.krb5.conf.content", !secret, Needs::Superuser}, clean_krb5_conf},

    {{"schema_registry_url"}, clean_registry_url},
    {{"schema_registry_username", secret}, clean_line},
    {{"schema_registry_password", secret}, clean_password},
    {{"schema_registry_token", secret}, clean_token},
    {{"schema_registry_logical_cluster"}, clean_line},
    {{"schema_registry_identity_pool"}, clean_line},
    {{"schema_registry_ca_pem"}, clean_certificates},
    {{"schema_registry_certificate_pem"}, clean_certificates},
    {{"schema_registry_key_pem", secret}, clean_private_key},
    {{"schema_registry_key_password", secret}, clean_key_password},
    {{"schema_registry_connect_timeout"}, seconds_to_milliseconds},
    {{"schema_registry_timeout"}, seconds_to_milliseconds},
});

using NamePair = std::pair<const char*, const char*>;
constexpr NamePair certificate{"ssl.certificate.pem", "ssl.certificate.location"};
constexpr NamePair private_key{"ssl.key.pem", "ssl.key.location"};
constexpr NamePair keytab{"sasl.kerberos.keytab.base64", "sasl.kerberos.keytab"};
constexpr auto alternatives = std::to_array<NamePair>({
    certificate,
    private_key,
    keytab,
    {"sasl.mechanism", "sasl.mechanisms"},
    {"ssl.ca.pem", "ssl.ca.location"},
    {"https.ca.pem", "https.ca.location"},
    {"sasl.kerberos.krb5.conf.content", "sasl.kerberos.krb5.conf.location"},
    {"schema_registry_username", "schema_registry_token"},
});

const Rule* find_rule(std::string_view name) {
  for (const Rule& rule : rules) {
    if (rule.option.name == name) return &rule;
  }
  return nullptr;
}

const Rule& rule_for(std::string_view name) {
  if (const Rule* rule = find_rule(name)) return *rule;
  std::vector<std::string_view> known;
  known.reserve(rules.size());
  for (const Rule& rule : rules) known.push_back(rule.option.name);
  throw unknown_name("profile option", name, known);
}

void require(const Properties& options, std::string_view who, const char* name) {
  if (options.contains(name)) return;
  throw Error(sqlstate::invalid_parameter, concat(who, " needs the option ", in_quotes(name)));
}

bool has_either(const Properties& options, NamePair names) {
  return options.contains(names.first) || options.contains(names.second);
}

void require_either(const Properties& options, std::string_view who, NamePair names) {
  if (has_either(options, names)) return;
  throw Error(sqlstate::invalid_parameter,
              concat(who, " needs the option ", in_quotes(names.first), " or ", in_quotes(names.second)));
}

void check_sasl(const Security& security) {
  const Properties& options = security.options;
  if (!security.option("security.protocol").starts_with("sasl")) {
    if (security.mechanism == Mechanism::None) return;
    throw Error(sqlstate::invalid_parameter, R"(option "sasl.mechanism" needs a SASL protocol)")
        .with_hint(R"(Set "security.protocol" to SASL_SSL, or to SASL_PLAINTEXT for no encryption.)");
  }
  // librdkafka would default to Kerberos.
  require(options, "SASL", "sasl.mechanism");
  const std::string who = concat("mechanism ", security.option("sasl.mechanism"));
  if (security.mechanism == Mechanism::Gssapi) {
    require(options, who, "sasl.kerberos.principal");
    require_either(options, who, keytab);
  } else if (security.mechanism == Mechanism::OAuthBearer) {
    require(options, who, "sasl.oauthbearer.token.endpoint.url");
    require(options, who, "sasl.oauthbearer.client.id");
    require(options, who, "sasl.oauthbearer.client.secret");
  } else {
    require(options, who, "sasl.username");
    require(options, who, "sasl.password");
  }
}

void check_registry(const Properties& options) {
  for (const auto& [name, value] : options) {
    if (is_registry_option(name)) require(options, concat("option ", in_quotes(name)), "schema_registry_url");
  }
  for (const auto& [name, needed] : {NamePair{"schema_registry_password", "schema_registry_username"},
                                     {"schema_registry_certificate_pem", "schema_registry_key_pem"},
                                     {"schema_registry_key_pem", "schema_registry_certificate_pem"}}) {
    if (options.contains(name)) require(options, concat("option ", in_quotes(name)), needed);
  }
}

void settle_mechanism(Security& security) {
  Properties& options = security.options;
  if (auto alias = options.extract("sasl.mechanisms")) options["sasl.mechanism"] = alias.mapped();
  const auto found = options.find("sasl.mechanism");
  if (found == options.end()) return;
  security.mechanism = static_cast<Mechanism>(setting_of(found->first, found->second).choice(mechanisms));
  for (char& letter : found->second) {
    if (letter >= 'a') letter = static_cast<char>(letter - 'a' + 'A');
  }
}

}  // namespace

const ProfileOption& profile_option(std::string_view name) {
  return rule_for(name).option;
}

bool is_profile_option(std::string_view name) {
  return find_rule(name) != nullptr;
}

ProfileOption::Needs privilege_for(std::string_view name, std::string_view value) {
  const Needs needs = profile_option(name).needs;
  const bool is_kerberos = name.starts_with("sasl.mechanism") && lower_ascii(trim(value)) == "gssapi";
  return is_kerberos ? Needs::Superuser : needs;
}

void check_profile_value(std::string_view name, std::string_view value) {
  rule_for(name).clean(name, value);
}

void check_profile(const Properties& options) {
  for (const auto& [name, value] : options) profile_option(name);
  read_security(options);
}

Security read_security(const Properties& properties) {
  Security security;
  Properties& options = security.options;
  for (const auto& [name, value] : properties) {
    if (const Rule* rule = find_rule(name)) options[name] = rule->clean(name, value);
  }
  for (const auto& [one, other] : alternatives) {
    if (options.contains(one) && options.contains(other)) {
      throw Error(sqlstate::invalid_parameter,
                  concat("options ", in_quotes(one), " and ", in_quotes(other), " cannot both be set"));
    }
  }
  if (security.uses_tls()) {
    if (has_either(options, certificate)) require_either(options, "a client certificate", private_key);
    if (has_either(options, private_key)) require_either(options, "a private key", certificate);
  }
  settle_mechanism(security);
  check_sasl(security);
  check_registry(options);
  return security;
}

std::string Security::option(const std::string& name) const {
  const auto found = options.find(name);
  return found == options.end() ? "" : found->second;
}

bool Security::uses_tls() const {
  return option("security.protocol").ends_with("ssl");
}

std::string Security::without_secrets(std::string text) const {
  constexpr std::string_view mask = "[secret]";
  // A shorter one would match parts of ordinary words, and the gaps would spell it out.
  constexpr size_t shortest_masked = 6;
  for (const auto& [name, value] : options) {
    if (!profile_option(name).is_secret || value.size() < shortest_masked) continue;
    for (size_t at = text.find(value); at != std::string::npos; at = text.find(value, at + mask.size()))
      text.replace(at, value.size(), mask);
  }
  return text;
}

}  // namespace kafka_stream::kafka
