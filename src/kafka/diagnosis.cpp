#include "kafka/diagnosis.h"

#include "kafka/handles.h"

namespace kafka_stream::kafka {
namespace {

constexpr int first_version_with_sound_scram = 0x02060100;

bool mentions(std::string_view reason, std::string_view words) {
  return lower_ascii(reason).find(words) != std::string::npos;
}

Error with_sasl_advice(Error error, Mechanism mechanism, std::string_view reason, int library_version) {
  if (mentions(reason, "unsupported sasl mechanism")) {
    error.hint = R"(Set "sasl.mechanism" to one that this listener has enabled.)";
  } else if (mentions(reason, "not valid in current sasl state")) {
    error.hint = R"(This listener does not use SASL. Check the port, and "security.protocol".)";
  } else if (mechanism == Mechanism::Gssapi) {
    error.hint =
        mentions(reason, "no worthy mechs")
            ? "Install Cyrus SASL's GSSAPI module: on Debian, libsasl2-modules-gssapi-mit."
            : R"(Check that the KDC knows each broker as SERVICE/HOST: "sasl.kerberos.service.name", )"
              "and the host name by which it is reached.";
  } else if (mechanism == Mechanism::OAuthBearer) {
    error.hint = R"(The broker refused the token. Check "sasl.oauthbearer.scope", )"
                 R"("sasl.oauthbearer.extensions", and the issuer and audience that the broker expects.)";
  } else if (mechanism != Mechanism::Plain && library_version < first_version_with_sound_scram) {
    error.detail =
        "librdkafka before 2.6.1 repeats its SCRAM nonce, which Kafka 4 refuses whatever the password.";
    error.hint = R"(Install librdkafka 2.6.1 or later, or use PLAIN over TLS. With an older Kafka, check )"
                 R"("sasl.username" and "sasl.password".)";
  } else {
    error.hint = R"(Check "sasl.username", "sasl.password" and "sasl.mechanism".)";
  }
  return error;
}

std::string tls_hint(std::string_view reason) {
  if (mentions(reason, "certificate verify failed")) {
    return R"(Give the authority that signed the broker's certificate in "ssl.ca.pem" or "ssl.ca.location". )"
           "The certificate must be in date, and have the host name by which the broker is reached.";
  }
  if (mentions(reason, "alert") && (mentions(reason, "certificate") || mentions(reason, "unknown ca"))) {
    return R"(The broker wants a client certificate that it trusts. Give it in "ssl.certificate.pem" and )"
           R"("ssl.key.pem".)";
  }
  return R"(Check that this listener uses TLS, as "security.protocol" says, and whether it wants a client )"
         "certificate.";
}

}  // namespace

Diagnosis diagnose(const Security& security, std::string_view brokers, int code, std::string_view reason,
                   int library_version) {
  // librdkafka ends its reasons with timings, which would make one lasting failure look like many.
  const std::string cause = security.without_secrets(std::string(reason.substr(0, reason.rfind(" (after "))));
  const auto could_not = [&](std::string_view action) {
    return Error(sqlstate::connection_failure,
                 concat("could not ", action, " the Kafka brokers at ", in_quotes(brokers), ": ", cause));
  };
  if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION) {
    return {with_sasl_advice(could_not("authenticate to"), security.mechanism, reason, library_version),
            true};
  }
  // With TLS 1.3, a client learns that its certificate was refused only when it first reads.
  if (code == RD_KAFKA_RESP_ERR__SSL || mentions(reason, "ssl handshake") ||
      mentions(reason, ":ssl routines:")) {
    return {could_not("set up TLS with").with_hint(tls_hint(reason)), true};
  }
  std::string hint =
      "Check that the brokers are up, and that this server can reach the addresses they advertise.";
  // Newer versions give no reason when a listener of another protocol hangs up.
  if (!mentions(reason, "connection refused") && !mentions(reason, "failed to resolve")) {
    hint += R"( If their listener needs TLS or SASL, use a profile with that "security.protocol".)";
  }
  if (code == RD_KAFKA_RESP_ERR__BAD_MSG || mentions(reason, "bad message format"))
    hint += concat(' ', oversize_batch_hint);
  return {could_not("reach").with_hint(hint)};
}

}  // namespace kafka_stream::kafka
