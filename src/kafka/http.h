#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// HTTP and HTTPS, for token endpoints and schema registries. Certificates are always verified, and redirects
// are never followed.
namespace kafka_stream::kafka {

// An empty text is an unset one.
struct HttpSettings {
  std::chrono::milliseconds connect_timeout{};
  std::chrono::milliseconds timeout{};
  size_t longest_answer = 0;
  std::string username;
  std::string password;
  std::vector<std::string> headers;
  // With neither, the system's authorities are trusted.
  std::string ca_pem;
  std::string ca_path;
  std::string certificate_pem;
  std::string key_pem;
  std::string key_password;

  bool operator==(const HttpSettings&) const = default;
};

struct HttpAnswer {
  long status = 0;
  std::string body;
};

// Keeps its connection from one request to the next. For one thread at a time, and never the main one.
class HttpClient {
 public:
  explicit HttpClient(const HttpSettings& settings);
  ~HttpClient();

  // A POST if there is a body, or else a GET. If no whole answer comes, throws an Error whose message is only
  // the cause.
  HttpAnswer send(const std::string& url, const std::optional<std::string>& body = std::nullopt);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// For an answer that is no success.
std::string describe_status(long status);

std::string url_encode(std::string_view text);
std::string url_decode(std::string_view text);

}  // namespace kafka_stream::kafka
