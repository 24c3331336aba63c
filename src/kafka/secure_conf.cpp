#include "kafka/secure_conf.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace kafka_stream::kafka {
namespace {

bool is_in_use(const Security& security, std::string_view name) {
  if (is_registry_option(name)) return false;
  if (name.starts_with("ssl.") || name.starts_with("enable.ssl.")) return security.uses_tls();
  if (name.starts_with("sasl.kerberos.")) return security.mechanism == Mechanism::Gssapi;
  if (name.starts_with("sasl.oauthbearer.") || name.starts_with("https."))
    return security.mechanism == Mechanism::OAuthBearer;
  if (name == "sasl.username" || name == "sasl.password") return security.mechanism <= Mechanism::ScramSha512;
  return true;
}

bool is_for_login(std::string_view name) {
  return name.starts_with("sasl.oauthbearer.") || name.starts_with("https.") ||
         name.starts_with("sasl.kerberos.keytab") || name.starts_with("sasl.kerberos.krb5.");
}

// Kerberos passes over a file that it cannot read in silence, and opening a pipe would wait for ever.
void check_readable(std::string_view name, const std::string& path) {
  struct stat status {};
  std::string cause;
  if (stat(path.c_str(), &status) != 0 || access(path.c_str(), R_OK) != 0) {
    cause = std::generic_category().message(errno);
  } else if (S_ISREG(status.st_mode) || (S_ISDIR(status.st_mode) && name == "ssl.ca.location")) {
    return;
  } else {
    cause = "not a regular file";
  }
  throw Error(sqlstate::connection_failure,
              concat("could not read file ", in_quotes(path), " of option ", in_quotes(name), ": ", cause))
      .with_hint(
          "The file must be on the database server, and readable by the user that PostgreSQL runs as.");
}

}  // namespace

void configure_security(rd_kafka_conf_t* conf, const Security& security, std::optional<MemoryFile>& chain) {
  // These are not left to the defaults of whichever librdkafka is installed.
  if (security.uses_tls()) {
    set_property(conf, "enable.ssl.certificate.verification", "true");
    set_property(conf, "ssl.endpoint.identification.algorithm", "https");
  }
  // With any other value, it runs kinit through a shell.
  if (security.mechanism == Mechanism::Gssapi)
    set_property(conf, "sasl.kerberos.min.time.before.relogin", "0");
  if (security.mechanism == Mechanism::OAuthBearer) {
    // Tokens are handed over as they come, without waiting to be asked for.
    rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf, [](rd_kafka_t*, const char*, void*) {});
  }
  for (const auto& [name, value] : security.options) {
    if (!is_in_use(security, name)) continue;
    if (name.ends_with(".location") || name == "sasl.kerberos.keytab") check_readable(name, value);
    if (name == "ssl.certificate.pem") {
      // Older versions take intermediate certificates only from a file.
      set_property(conf, "ssl.certificate.location", chain.emplace(value).path());
    } else if (!is_for_login(name)) {
      set_property(conf, name, value);
    }
  }
}

}  // namespace kafka_stream::kafka
