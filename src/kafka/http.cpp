#include "kafka/http.h"

#include <curl/curl.h>

#include "kafka/handles.h"

namespace kafka_stream::kafka {
namespace {

using CurlText = std::unique_ptr<char, Destroyer<curl_free>>;

Error no_answer(std::string cause) {
  return {sqlstate::connection_failure, std::move(cause)};
}

}  // namespace

struct HttpClient::State {
  template <typename Value>
  void set(CURLoption option, Value value) const {
    const CURLcode code = curl_easy_setopt(curl.get(), option, value);
    if (code != CURLE_OK) throw no_answer(curl_easy_strerror(code));
  }

  void set_text(CURLoption option, const std::string& text) const {
    if (!text.empty()) set(option, text.c_str());
  }

  void set_pem(CURLoption option, std::string pem) const {
    curl_blob blob{pem.data(), pem.size(), CURL_BLOB_COPY};
    if (!pem.empty()) set(option, &blob);
  }

  void add_header(const std::string& line) {
    curl_slist* first = curl_slist_append(headers.get(), line.c_str());
    if (first == nullptr) throw std::bad_alloc();
    if (!headers) headers.reset(first);
  }

  // Taking fewer bytes than were offered ends the transfer.
  static size_t collect(char* bytes, size_t /*one*/, size_t count, void* destination) noexcept {
    auto& state = *static_cast<State*>(destination);
    state.is_too_long = count > state.longest_answer - state.body.size();
    try {
      if (!state.is_too_long) state.body.append(bytes, count);
      return state.is_too_long ? 0 : count;
    } catch (const std::bad_alloc&) {
      return 0;
    }
  }

  size_t longest_answer = 0;
  bool is_too_long = false;
  std::string body;
  std::array<char, CURL_ERROR_SIZE> cause{};
  std::unique_ptr<curl_slist, Destroyer<curl_slist_free_all>> headers;
  std::unique_ptr<CURL, Destroyer<curl_easy_cleanup>> curl;
};

HttpClient::HttpClient(const HttpSettings& settings) : state_(std::make_unique<State>()) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) throw no_answer(concat("could not start libcurl: ", curl_easy_strerror(started)));
  State& state = *state_;
  state.longest_answer = settings.longest_answer;
  state.curl.reset(curl_easy_init());
  if (!state.curl) throw std::bad_alloc();
  state.set(CURLOPT_PROTOCOLS_STR, "http,https");
  state.set(CURLOPT_FOLLOWLOCATION, 0L);
  state.set(CURLOPT_NOSIGNAL, 1L);
  state.set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(settings.connect_timeout.count()));
  state.set(CURLOPT_TIMEOUT_MS, static_cast<long>(settings.timeout.count()));
  state.set(CURLOPT_USERAGENT, "kafka_stream");
  state.set(CURLOPT_WRITEFUNCTION, State::collect);
  state.set(CURLOPT_WRITEDATA, &state);
  state.set(CURLOPT_ERRORBUFFER, state.cause.data());
  state.set_text(CURLOPT_USERNAME, settings.username);
  state.set_text(CURLOPT_PASSWORD, settings.password);
  for (const std::string& line : settings.headers) state.add_header(line);
  state.set(CURLOPT_HTTPHEADER, state.headers.get());
  if (!settings.ca_pem.empty() || !settings.ca_path.empty())
    state.set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  state.set_text(CURLOPT_CAINFO, settings.ca_path);
  state.set_pem(CURLOPT_CAINFO_BLOB, settings.ca_pem);
  state.set_pem(CURLOPT_SSLCERT_BLOB, settings.certificate_pem);
  state.set_pem(CURLOPT_SSLKEY_BLOB, settings.key_pem);
  // Even an empty one, or OpenSSL would ask at the terminal.
  state.set(CURLOPT_KEYPASSWD, settings.key_password.c_str());
}

HttpClient::~HttpClient() = default;

HttpAnswer HttpClient::send(const std::string& url, const std::optional<std::string>& body) {
  State& state = *state_;
  state.set(CURLOPT_URL, url.c_str());
  if (body) {
    state.set(CURLOPT_COPYPOSTFIELDS, body->c_str());
  } else {
    state.set(CURLOPT_HTTPGET, 1L);
  }
  const CURLcode code = curl_easy_perform(state.curl.get());
  HttpAnswer answer{0, std::exchange(state.body, {})};
  if (std::exchange(state.is_too_long, false))
    throw no_answer(concat("its answer is longer than ", state.longest_answer, " bytes"));
  if (code != CURLE_OK) {
    // libcurl's own words for these have timings, which would make one lasting failure look like many.
    const bool is_timed = code == CURLE_OPERATION_TIMEDOUT || code == CURLE_COULDNT_CONNECT;
    throw no_answer(is_timed || state.cause[0] == '\0' ? curl_easy_strerror(code) : state.cause.data());
  }
  curl_easy_getinfo(state.curl.get(), CURLINFO_RESPONSE_CODE, &answer.status);
  return answer;
}

std::string describe_status(long status) {
  return concat("HTTP status ", status, status / 100 == 3 ? ", a redirect, which is not followed" : "");
}

std::string url_encode(std::string_view text) {
  const CurlText encoded(curl_easy_escape(nullptr, std::string(text).c_str(), static_cast<int>(text.size())));
  if (!encoded) throw std::bad_alloc();
  return encoded.get();
}

std::string url_decode(std::string_view text) {
  int length = 0;
  const CurlText decoded(curl_easy_unescape(nullptr, std::string(text).c_str(), 0, &length));
  if (!decoded) throw std::bad_alloc();
  return {decoded.get(), static_cast<size_t>(length)};
}

}  // namespace kafka_stream::kafka
