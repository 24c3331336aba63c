#include "kafka/oauth.h"

#include <curl/curl.h>
#include <simdjson.h>

#include <algorithm>

#include "kafka/security_values.h"

namespace kafka_stream::kafka {
namespace {

using namespace std::chrono_literals;
using Curl = std::unique_ptr<CURL, Destroyer<curl_easy_cleanup>>;

// Shorter than a request to Kafka waits, so that its error can name the cause.
constexpr long timeout_ms = 8000;
constexpr size_t longest_answer = size_t{256} << 10;
constexpr std::chrono::seconds unstated_lifetime = 1min;
constexpr std::chrono::seconds longest_lifetime = 24h;

Error no_token(std::string cause) {
  return {sqlstate::connection_failure, std::move(cause)};
}

template <typename Value>
void set(const Curl& curl, CURLoption option, Value value) {
  const CURLcode code = curl_easy_setopt(curl.get(), option, value);
  if (code != CURLE_OK) throw no_token(curl_easy_strerror(code));
}

// Taking fewer bytes than were offered ends the transfer.
size_t collect(char* bytes, size_t /*one*/, size_t count, void* destination) noexcept {
  auto& body = *static_cast<std::string*>(destination);
  if (count > body.capacity() - body.size()) return 0;
  body.append(bytes, count);
  return count;
}

std::string_view text_of(simdjson::simdjson_result<simdjson::dom::element> member) {
  std::string_view text;
  return member.get(text) == simdjson::SUCCESS ? text : "";
}

std::chrono::seconds lifetime_of(simdjson::simdjson_result<simdjson::dom::element> member) {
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
        extensions_(split_extensions(security.option("sasl.oauthbearer.extensions"))) {
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (started != CURLE_OK) throw no_token(concat("could not start libcurl: ", curl_easy_strerror(started)));
  }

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
    std::string body;
    body.reserve(longest_answer);
    std::array<char, CURL_ERROR_SIZE> cause{};
    const Curl curl(curl_easy_init());
    if (!curl) throw std::bad_alloc();
    set(curl, CURLOPT_URL, url_.c_str());
    set(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    set(curl, CURLOPT_FOLLOWLOCATION, 0L);
    set(curl, CURLOPT_NOSIGNAL, 1L);
    set(curl, CURLOPT_TIMEOUT_MS, timeout_ms);
    set(curl, CURLOPT_USERAGENT, "kafka_stream");
    set(curl, CURLOPT_USERNAME, client_id_.c_str());
    set(curl, CURLOPT_PASSWORD, security_.option("sasl.oauthbearer.client.secret").c_str());
    set(curl, CURLOPT_COPYPOSTFIELDS, form(curl).c_str());
    set(curl, CURLOPT_WRITEFUNCTION, collect);
    set(curl, CURLOPT_WRITEDATA, &body);
    set(curl, CURLOPT_ERRORBUFFER, cause.data());
    choose_authorities(curl);

    const auto asked_at = std::chrono::system_clock::now();
    const CURLcode code = curl_easy_perform(curl.get());
    if (code == CURLE_WRITE_ERROR)
      throw no_token(concat("its answer is longer than ", longest_answer, " bytes"));
    if (code != CURLE_OK) {
      // libcurl's own words for these have timings, which would make one lasting failure look like many.
      const bool is_timed = code == CURLE_OPERATION_TIMEDOUT || code == CURLE_COULDNT_CONNECT;
      throw no_token(is_timed || cause[0] == '\0' ? curl_easy_strerror(code) : cause.data());
    }
    long status = 0;
    curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
    return read_token_answer(status, body, asked_at);
  }

  std::string form(const Curl& curl) const {
    const std::string scope = security_.option("sasl.oauthbearer.scope");
    const std::unique_ptr<char, Destroyer<curl_free>> escaped(curl_easy_escape(curl.get(), scope.c_str(), 0));
    if (!escaped) throw std::bad_alloc();
    return concat("grant_type=client_credentials", scope.empty() ? "" : "&scope=", escaped.get());
  }

  void choose_authorities(const Curl& curl) const {
    std::string pem = security_.option("https.ca.pem");
    const std::string path = security_.option("https.ca.location");
    if (pem.empty() && path.empty()) return;
    set(curl, CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    if (pem.empty()) return set(curl, CURLOPT_CAINFO, path.c_str());
    curl_blob blob{pem.data(), pem.size(), CURL_BLOB_COPY};
    set(curl, CURLOPT_CAINFO_BLOB, &blob);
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
  const simdjson::simdjson_result<simdjson::dom::element> answer = parser.parse(padded);
  if (status / 100 == 3)
    throw no_token(concat("HTTP status ", status, ", a redirect, which is not followed"));
  if (status / 100 != 2) {
    // Only OAuth's own members are shown: whatever else is at this address is not the caller's to read.
    std::string cause = concat("HTTP status ", status);
    for (const char* name : {"error", "error_description"}) {
      const std::string_view text = text_of(answer[name]);
      if (!text.empty()) cause += concat(": ", text.substr(0, text.find_first_of("\r\n")));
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
