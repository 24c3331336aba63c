#include "kafka/security_values.h"

#include <curl/curl.h>
#include <openssl/evp.h>

#include <algorithm>
#include <cmath>

#include "kafka/handles.h"
#include "kafka/security.h"

namespace kafka_stream::kafka {
namespace {

constexpr size_t longest_line = 4096;
constexpr size_t longest_content = size_t{1} << 20;

Error invalid(std::string_view name, std::string hint) {
  return Error(sqlstate::invalid_parameter, concat("invalid value for option ", in_quotes(name)))
      .with_hint(std::move(hint));
}

void check_length(std::string_view name, std::string_view value, size_t most) {
  if (value.empty() || value.size() > most) throw invalid(name, concat("Give 1 to ", most, " bytes."));
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool has_controls(std::string_view text) {
  return std::any_of(text.begin(), text.end(), [](unsigned char byte) { return byte < ' '; });
}

// A file pasted into SQL is often indented, which makes OpenSSL and Kerberos overlook its headings.
std::string unindented(std::string_view name, std::string_view content) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  check_length(name, content, longest_content);
  if (content.starts_with(byte_order_mark)) content.remove_prefix(byte_order_mark.size());
  return concat(join(split(trim(content), '\n'), "\n"), '\n');
}

std::string clean_pem(std::string_view name, std::string_view value, std::string_view label) {
  std::string pem = unindented(name, value);
  // As it is kept in an environment variable or copied out of JSON.
  for (size_t at = pem.find("\\n"); at != std::string::npos; at = pem.find("\\n", at))
    pem.replace(at, 2, " \n");
  pem = unindented(name, pem);
  if (!contains(pem, "-----BEGIN ") || !contains(pem, concat(label, "-----\n")) ||
      !contains(pem, "\n-----END ")) {
    throw invalid(
        name,
        concat("Give the content of a PEM file, with its line breaks, from \"-----BEGIN ", label,
               "-----\" on.",
               is_registry_option(name) ? "" : " A path goes in the option that ends in \".location\"."));
  }
  return pem;
}

bool has_url_part(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  const bool is_present = curl_url_get(url, part, &text, 0) == CURLUE_OK;
  curl_free(text);
  return is_present;
}

}  // namespace

std::string clean_line(std::string_view name, std::string_view value) {
  value = trim(value);
  check_length(name, value, longest_line);
  if (has_controls(value)) throw invalid(name, "Give one line of text.");
  return std::string(value);
}

std::string clean_password(std::string_view name, std::string_view value) {
  // Some services take a whole signed token as the password.
  constexpr size_t longest_password = 16384;
  check_length(name, value, longest_password);
  if (has_controls(value)) throw invalid(name, "Remove the line break or other control character from it.");
  return std::string(value);
}

std::string clean_key_password(std::string_view name, std::string_view value) {
  // librdkafka has OpenSSL read past its buffer for a longer one.
  constexpr size_t longest_key_password = 1023;
  check_length(name, value, longest_key_password);
  return clean_password(name, value);
}

std::string clean_certificates(std::string_view name, std::string_view value) {
  if (contains(value, "PRIVATE KEY-----")) {
    throw invalid(
        name,
        concat("This option is not kept secret. Give the private key in ",
               in_quotes(is_registry_option(name) ? "schema_registry_key_pem" : "ssl.key.pem"), " only."));
  }
  return clean_pem(name, value, "CERTIFICATE");
}

std::string clean_private_key(std::string_view name, std::string_view value) {
  return clean_pem(name, value, "PRIVATE KEY");
}

std::string clean_url(std::string_view name, std::string_view value) {
  std::string text = clean_line(name, value);
  const std::string lower = lower_ascii(text);
  const std::unique_ptr<CURLU, Destroyer<curl_url_cleanup>> url(curl_url());
  if (!(lower.starts_with("https://") || lower.starts_with("http://")) ||
      curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0) != CURLUE_OK) {
    throw invalid(name, "Give a URL that starts with https:// or http://.");
  }
  if (has_url_part(url.get(), CURLUPART_USER) || has_url_part(url.get(), CURLUPART_PASSWORD)) {
    throw invalid(name, R"(Give the credentials in "sasl.oauthbearer.client.id" and )"
                        R"("sasl.oauthbearer.client.secret", and not in the URL.)");
  }
  return text;
}

std::string clean_registry_url(std::string_view name, std::string_view value) {
  if (value.find("://") != value.rfind("://"))
    throw invalid(name, "Give one URL. For several nodes, give that of their load balancer.");
  // Anywhere in it, as a slash in a password makes the rest look like a path.
  if (contains(value, "@")) {
    throw invalid(name, R"(Give the credentials in the secrets "schema_registry_username" and )"
                        R"("schema_registry_password", and not in the URL.)");
  }
  std::string url = clean_url(name, value);
  if (url.find_first_of("?#") != std::string::npos) throw invalid(name, R"(Give a URL with no "?" or "#".)");
  url.erase(url.find_last_not_of('/') + 1);
  return url;
}

std::string clean_token(std::string_view name, std::string_view value) {
  constexpr std::string_view scheme = "bearer ";
  value = trim(value);
  if (lower_ascii(value).starts_with(scheme)) value.remove_prefix(scheme.size());
  return clean_password(name, trim(value));
}

std::string seconds_to_milliseconds(std::string_view name, std::string_view value) {
  constexpr double too_long = 600;
  value = trim(value);
  double seconds = 0;
  const char* end = value.data() + value.size();
  const bool is_valid =
      std::from_chars(value.data(), end, seconds).ptr == end && seconds > 0 && seconds < too_long;
  if (!is_valid) throw invalid(name, "Give a number of seconds above 0 and below 600.");
  return std::to_string(std::lround(std::ceil(seconds * 1000)));
}

std::vector<std::string> split_extensions(std::string_view extensions) {
  std::vector<std::string> parts;
  if (extensions.empty()) return parts;
  for (const std::string_view pair : split(extensions, ',')) {
    const size_t equals = pair.find('=');
    parts.emplace_back(trim(pair.substr(0, equals)));
    parts.emplace_back(equals == std::string_view::npos ? "" : trim(pair.substr(equals + 1)));
  }
  return parts;
}

std::string clean_extensions(std::string_view name, std::string_view value) {
  std::string text = clean_line(name, value);
  const std::vector<std::string> parts = split_extensions(text);
  for (size_t i = 0; i < parts.size(); i += 2) {
    const std::string key = lower_ascii(parts[i]);
    if (key.empty() || key == "auth" || parts[i + 1].empty() ||
        key.find_first_not_of("abcdefghijklmnopqrstuvwxyz") != std::string::npos) {
      throw invalid(name,
                    R"(Give pairs such as "cluster=a,pool=b". A key has only letters, and is not "auth".)");
    }
  }
  return text;
}

std::string clean_krb5_conf(std::string_view name, std::string_view value) {
  std::string content = unindented(name, value);
  const std::string lines = concat('\n', content);
  if (!contains(lines, "\n[")) {
    throw invalid(name,
                  "Give the content of a krb5.conf, with its line breaks and sections such as [realms].");
  }
  for (const std::string_view start : {"\nmodule", "\n[plugins]", "\nplugin_base_dir"}) {
    if (contains(lines, start)) throw invalid(name, "Remove the lines that load modules or plugins.");
  }
  return content;
}

std::string decode_keytab(std::string_view name, std::string_view value) {
  const std::string text = unindented(name, value);
  const std::vector<unsigned char> encoded(text.begin(), text.end());
  std::vector<unsigned char> bytes(encoded.size());
  const std::unique_ptr<EVP_ENCODE_CTX, Destroyer<EVP_ENCODE_CTX_free>> decoder(EVP_ENCODE_CTX_new());
  if (!decoder) throw std::bad_alloc();
  EVP_DecodeInit(decoder.get());
  int length = 0;
  int rest = 0;
  constexpr unsigned char keytab_signature = 5;
  if (EVP_DecodeUpdate(decoder.get(), bytes.data(), &length, encoded.data(),
                       static_cast<int>(encoded.size())) < 0 ||
      EVP_DecodeFinal(decoder.get(), bytes.data() + length, &rest) < 0 || bytes[0] != keytab_signature) {
    throw invalid(name, "Give a keytab file in Base64, as the command \"base64\" prints it.");
  }
  return {bytes.begin(), bytes.begin() + length + rest};
}

}  // namespace kafka_stream::kafka
