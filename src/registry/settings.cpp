#include "registry/settings.h"

#include "base/error.h"
#include "base/text.h"

namespace kafka_stream::registry {
namespace {

using namespace std::chrono_literals;

constexpr size_t longest_answer = size_t{16} << 20;

}  // namespace

std::optional<Settings> read_settings(const kafka::Properties& options) {
  kafka::Properties own = options;
  std::erase_if(own, [](const auto& option) { return !kafka::is_registry_option(option.first); });
  if (own.empty()) return std::nullopt;
  Settings settings;
  settings.security = kafka::read_security(own);
  const auto option = [&](const char* name) {
    return settings.security.option(concat(kafka::registry_prefix, name));
  };
  const auto duration = [&](const char* name, std::chrono::milliseconds usual) {
    return std::chrono::milliseconds(parse_integer<int64_t>(option(name)).value_or(usual.count()));
  };
  settings.url = option("url");
  kafka::HttpSettings& http = settings.http;
  http.connect_timeout = duration("connect_timeout", 5s);
  http.timeout = duration("timeout", http.connect_timeout + 5s);
  http.longest_answer = longest_answer;
  http.username = option("username");
  http.password = option("password");
  http.ca_pem = option("ca_pem");
  http.certificate_pem = option("certificate_pem");
  http.key_pem = option("key_pem");
  http.key_password = option("key_password");
  http.headers = {"Accept: application/vnd.schemaregistry.v1+json, application/json",
                  "Content-Type: application/vnd.schemaregistry.v1+json"};
  for (const auto& [name, header] : {std::pair{"token", "Authorization: Bearer "},
                                     {"logical_cluster", "target-sr-cluster: "},
                                     {"identity_pool", "Confluent-Identity-Pool-Id: "}}) {
    if (!option(name).empty()) http.headers.push_back(header + option(name));
  }
  return settings;
}

void move_url_credentials(kafka::Properties& options) {
  const auto found = options.find("schema_registry_url");
  if (found == options.end()) return;
  std::string& url = found->second;
  // Not left to a URL parser: API secrets are pasted with their slashes, which it would take for the path.
  const size_t scheme_end = url.find("://");
  const size_t end = url.rfind('@');
  if (scheme_end == std::string::npos || end == std::string::npos || end < scheme_end) return;
  const size_t start = scheme_end + 3;
  const std::string credentials = url.substr(start, end - start);
  // A list of URLs, which is refused later.
  if (credentials.find("://") != std::string::npos) return;
  url.erase(start, end + 1 - start);
  const auto put = [&](const char* name, std::string_view encoded) {
    const std::string value = kafka::url_decode(encoded);
    if (value.empty() || options.emplace(name, value).first->second == value) return;
    throw Error(sqlstate::invalid_parameter,
                concat("option ", in_quotes(name), R"( differs from the one in "schema_registry_url")"));
  };
  const size_t colon = credentials.find(':');
  put("schema_registry_username", credentials.substr(0, colon));
  if (colon != std::string::npos) put("schema_registry_password", credentials.substr(colon + 1));
}

}  // namespace kafka_stream::registry
