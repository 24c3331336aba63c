#include "kafka/oauth.h"

#include <algorithm>

#include "kafka/http.h"
#include "kafka/json_member.h"
#include "kafka/security_values.h"

namespace kafka_stream::kafka {
namespace {

using namespace std::chrono_literals;

// Shorter than a request to Kafka waits, so that its error can name the cause.
constexpr auto timeout = 8s;
constexpr size_t longest_answer = size_t{256} << 10;
constexpr std::chrono::seconds unstated_lifetime = 1min;
constexpr std::chrono::seconds longest_lifetime = 24h;

Error no_token(std::string cause) {
  return {sqlstate::connection_failure, std::move(cause)};
}

std::chrono::seconds lifetime_of(JsonMember member) {
  double seconds = 0;
  if (member.get(seconds) != simdjson::SUCCESS) {
    // Some endpoints quote the number.
    seconds = static_cast<double>(parse_integer<int64_t>(text_of(member)).value_or(0));
  }
  if (seconds < 1) return unstated_lifetime;
  return std::chrono::seconds(static_cast<int64_t>(std::min<double>(seconds, longest_lifetime.count())));
}

class TokenIssuer : public Issuer {
 public:
  explicit TokenIssuer(const Security& security)
      : security_(security),
        url_(security.option("sasl.oauthbearer.token.endpoint.url")),
        client_id_(security.option("sasl.oauthbearer.client.id")),
        extensions_(split_extensions(security.option("sasl.oauthbearer.extensions"))) {}

  Grant fetch() override {
    try {
      return ask();
    } catch (const Error& error) {
      throw failure(error.message);
    }
  }

  Error failure(std::string_view cause) const override {
    constexpr size_t longest_cause = 300;
    // A query can hold a key.
    return no_token(concat("could not get an OAuth token from ", in_quotes(url_.substr(0, url_.find('?'))),
                           ": ", clip(security_.without_secrets(std::string(cause)), longest_cause)))
        .with_hint(
            cause.find("certificate") != std::string_view::npos
                ? R"(Give the endpoint's certificate authority in "https.ca.pem", and use the host name )"
                  "that its certificate has."
                : R"(Check "sasl.oauthbearer.token.endpoint.url", "sasl.oauthbearer.client.id", )"
                  R"("sasl.oauthbearer.client.secret" and "sasl.oauthbearer.scope".)");
  }

  void hand_over(const Grant& grant, rd_kafka_t* client) const override {
    std::vector<const char*> extensions;
    extensions.reserve(extensions_.size());
    for (const std::string& part : extensions_) extensions.push_back(part.c_str());
    const auto expiry =
        std::chrono::duration_cast<std::chrono::milliseconds>(grant.expires_at.time_since_epoch());
    ErrorText cause{};
    // The cause is not passed on, as it can quote the token.
    if (rd_kafka_oauthbearer_set_token(client, grant.token.c_str(), expiry.count(), client_id_.c_str(),
                                       extensions.data(), extensions.size(), cause.data(),
                                       cause.size()) != RD_KAFKA_RESP_ERR_NO_ERROR) {
      throw failure("the token has expired already, or it or an extension has a character that SASL forbids");
    }
  }

 private:
  Grant ask() const {
    HttpSettings settings;
    settings.timeout = timeout;
    settings.longest_answer = longest_answer;
    settings.username = client_id_;
    settings.password = security_.option("sasl.oauthbearer.client.secret");
    settings.ca_pem = security_.option("https.ca.pem");
    settings.ca_path = security_.option("https.ca.location");
    const std::string scope = url_encode(security_.option("sasl.oauthbearer.scope"));
    const auto asked_at = std::chrono::system_clock::now();
    const HttpAnswer answer = HttpClient(settings).send(
        url_, concat("grant_type=client_credentials", scope.empty() ? "" : "&scope=", scope));
    return read_token_answer(answer.status, answer.body, asked_at);
  }

  const Security security_;
  const std::string url_;
  const std::string client_id_;
  const std::vector<std::string> extensions_;
};

}  // namespace

Grant read_token_answer(long status, std::string_view body, std::chrono::system_clock::time_point asked_at) {
  simdjson::dom::parser parser;
  const simdjson::padded_string padded(body);
  const JsonMember answer = parser.parse(padded);
  if (status / 100 != 2) {
    // Only OAuth's own members are shown: whatever else is at this address is not the caller's to read.
    std::string cause = describe_status(status);
    for (const char* name : {"error", "error_description"}) {
      const std::string_view text = first_line_of(answer[name]);
      if (!text.empty()) cause += concat(": ", text);
    }
    throw no_token(cause);
  }
  const std::string_view token = text_of(answer["access_token"]);
  if (token.empty()) throw no_token("its answer is not JSON with an \"access_token\"");
  return {std::string(token), asked_at + lifetime_of(answer["expires_in"])};
}

std::unique_ptr<Issuer> token_issuer(const Security& security) {
  return std::make_unique<TokenIssuer>(security);
}

}  // namespace kafka_stream::kafka
