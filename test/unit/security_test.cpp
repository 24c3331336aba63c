#include "kafka/security.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "kafka/diagnosis.h"
#include "kafka/krb5_config.h"
#include "kafka/oauth.h"

namespace kafka_stream::kafka {
namespace {

using namespace std::chrono_literals;
using Needs = ProfileOption::Needs;

template <typename Action>
std::string refusal_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.describe();
  }
  return "accepted";
}

testing::AssertionResult says(const std::string& text, std::string_view part) {
  return testing::AssertionResult(text.find(part) != std::string::npos) << text;
}

Properties scram() {
  return {{"security.protocol", "SASL_SSL"},
          {"sasl.mechanisms", " scram-sha-256"},
          {"sasl.username", "alice"},
          {"sasl.password", "Pa55word "}};
}

TEST(Security, RefusesOptionsThatRunCodeOrWriteFiles) {
  for (const char* name :
       {"sasl.kerberos.kinit.cmd", "sasl.kerberos.min.time.before.relogin", "plugin.library.paths",
        "ssl.engine.location", "ssl.providers", "offset.store.path", "bootstrap.servers", "debug"}) {
    EXPECT_TRUE(says(refusal_of([&] { check_profile({{name, "x"}}); }), "unknown profile option"));
  }
}

TEST(Security, KnowsSecretsAndPrivileges) {
  for (const char* name : {"sasl.password", "ssl.key.pem", "ssl.key.password",
                           "sasl.oauthbearer.client.secret", "sasl.kerberos.keytab.base64"}) {
    EXPECT_TRUE(profile_option(name).is_secret) << name;
  }
  EXPECT_EQ(privilege_for("sasl.mechanisms", " gssApi "), Needs::Superuser);
  EXPECT_EQ(privilege_for("sasl.kerberos.keytab", "/k"), Needs::Superuser);
  EXPECT_EQ(privilege_for("https.ca.location", "/ca"), Needs::ReadServerFiles);
  EXPECT_EQ(privilege_for("sasl.mechanism", "PLAIN"), Needs::Nothing);
}

TEST(Security, SettlesSpellingButKeepsAPasswordAsItIs) {
  const Security security = read_security(scram());
  EXPECT_EQ(security.mechanism, Mechanism::ScramSha256);
  EXPECT_EQ(security.option("sasl.mechanism"), "SCRAM-SHA-256");
  EXPECT_EQ(security.option("sasl.password"), "Pa55word ");
}

TEST(Security, EachPartOfASaslProfileIsNeeded) {
  for (const auto& [name, value] : scram()) {
    Properties options = scram();
    options.erase(name);
    EXPECT_TRUE(says(refusal_of([&] { check_profile(options); }), name.substr(0, name.size() - 1)));
  }
}

TEST(Security, ReadsPemHoweverItWasPasted) {
  const std::string clean = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
  for (const char* pasted : {"\n  -----BEGIN CERTIFICATE-----\r\n  AAAA\r\n  -----END CERTIFICATE-----",
                             R"(-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n)"}) {
    EXPECT_EQ(read_security({{"ssl.ca.pem", pasted}}).option("ssl.ca.pem"), clean);
  }
}

TEST(Security, RefusesBadValuesWithoutQuotingThem) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"sasl.password", "hunter2\n"},
      {"ssl.key.pem", "/etc/hunter2"},
      {"ssl.key.password", "hunter2" + std::string(1024, 'x')},
      {"ssl.certificate.pem", "-----BEGIN CERTIFICATE-----\nhunter2\n-----END PRIVATE KEY-----"},
      {"sasl.oauthbearer.token.endpoint.url", "file:///hunter2"},
      {"sasl.oauthbearer.token.endpoint.url", "https://me:hunter2@example.test/"},
      {"sasl.oauthbearer.extensions", "auth=hunter2"},
      {"sasl.kerberos.keytab.base64", "hunter22"},
      {"sasl.kerberos.krb5.conf.content", "module hunter2:x\n[realms]"},
  };
  for (const auto& option : cases) {
    const std::string refusal = refusal_of([&] { check_profile_value(option.first, option.second); });
    EXPECT_TRUE(says(refusal, concat("invalid value for option \"", option.first)));
    EXPECT_FALSE(says(refusal, "hunter2"));
  }
}

TEST(Diagnosis, BlamesOnlyOldLibrariesForScramAndHidesSecrets) {
  const auto explain = [](int version) {
    return diagnose(read_security(scram()), "kafka", RD_KAFKA_RESP_ERR__AUTHENTICATION,
                    "Pa55word is wrong (after 3ms in state AUTH_REQ)", version)
        .error;
  };
  EXPECT_TRUE(says(explain(0x020600ff).detail, "nonce"));
  EXPECT_EQ(explain(0x020601ff).detail, "");
  EXPECT_TRUE(explain(0x020601ff).message.ends_with(": [secret]is wrong"));
}

TEST(TokenAnswer, HasALifetime) {
  const auto lifetime = [](std::string_view member) {
    return read_token_answer(200, concat(R"({"access_token": "t")", member, "}"), {})
        .expires_at.time_since_epoch();
  };
  EXPECT_EQ(lifetime(R"(, "expires_in": 300)"), 300s);
  EXPECT_EQ(lifetime(R"(, "expires_in": "300")"), 300s);
  EXPECT_EQ(lifetime(R"(, "expires_in": 1e300)"), 24h);
  EXPECT_EQ(lifetime(""), 1min);
}

TEST(TokenAnswer, ShowsNothingOfAnotherKindOfPage) {
  EXPECT_EQ(refusal_of([] { read_token_answer(404, "<html>private</html>", {}); }), "HTTP status 404");
  for (const char* body : {"", "[]", R"({"access_token": 1})"})
    EXPECT_TRUE(says(refusal_of([&] { read_token_answer(200, body, {}); }), "is not JSON with"));
}

TEST(Krb5Config, TheLastAppliedHoldsAndThenTheServersOwn) {
  const auto in_force = [] {
    const char* path = std::getenv("KRB5_CONFIG");  // NOLINT(concurrency-mt-unsafe)
    return std::string(path == nullptr ? "" : path);
  };
  const std::string own = in_force();
  {
    std::optional<Krb5Config> first(std::in_place, "/first");
    first->apply();
    EXPECT_EQ(in_force(), "/first");
    const Krb5Config second("/second");
    second.apply();
    first.reset();
    EXPECT_EQ(in_force(), "/second");
  }
  EXPECT_EQ(in_force(), own);
}

}  // namespace
}  // namespace kafka_stream::kafka
