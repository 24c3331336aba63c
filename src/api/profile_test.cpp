// kafka_profile_test.

#include <future>

#include "base/text.h"
#include "catalog/profiles.h"
#include "kafka/reach.h"
#include "kafka/security.h"
#include "pg/broker_wait.h"
#include "pg/function_call.h"
#include "registry/client.h"

namespace kafka_stream {
namespace {

void add_row(pg::ResultSet& result, std::string_view step, bool ok, std::string detail) {
  result.add(step, ok, pg::LossyText{std::move(detail)});
}

// `work` returns what to say of its success.
bool run_step(pg::ResultSet& result, std::string_view step, const std::function<std::string()>& work) {
  try {
    add_row(result, step, true, work());
    return true;
  } catch (const Error& error) {
    // A cancel, above all, is no finding.
    if (!error.raised_in.empty()) throw;
    add_row(result, step, false, error.describe());
    return false;
  }
}

// Returns whether any of them answered.
template <typename Addresses>
bool dial_each(pg::ResultSet& result, std::string_view step, const Addresses& addresses) {
  bool is_any_up = false;
  for (const std::string_view address : addresses) {
    const kafka::Reach reach = pg::await(kafka::Dial(address));
    add_row(result, step, reach.ok, reach.detail);
    is_any_up |= reach.ok;
  }
  return is_any_up;
}

std::string method_of(const kafka::Security& security) {
  const std::string protocol = security.option("security.protocol");
  if (protocol.empty()) return "plaintext";
  const std::string mechanism = security.option("sasl.mechanism");
  return mechanism.empty() ? protocol : concat(protocol, " with ", mechanism);
}

class RegistryCheck {
 public:
  explicit RegistryCheck(const registry::Settings& settings) {
    auto job = std::make_shared<std::packaged_task<std::string()>>([settings] {
      registry::Client(settings).check();
      return concat("the schema registry at \"", settings.url, "\" answered");
    });
    answer_ = job->get_future();
    kafka::run_in_background([job] { (*job)(); }, kafka::AtExit::Abandon);
  }

  std::optional<std::string> poll() {
    if (answer_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return std::nullopt;
    return answer_.get();
  }

 private:
  std::future<std::string> answer_;
};

Datum test(FunctionCallInfo fcinfo) {
  const auto name = pg::Arguments(fcinfo).required<std::string>(0, "name");
  const catalog::Profile profile = catalog::read_profile(name, GetUserId());
  pg::ResultSet result(fcinfo);
  std::shared_ptr<kafka::Client> client;
  const auto open = [&] {
    client = pg::open_client(catalog::connection_properties(profile));
    return method_of(kafka::read_security(profile.options));
  };
  kafka::Cluster cluster;
  const auto authenticate = [&] {
    cluster = pg::ask(client, &kafka::describe_cluster);
    return "a broker accepted the connection";
  };
  if (!run_step(result, "options", open)) return 0;
  if (dial_each(result, "connect", split(profile.brokers, ',')) &&
      run_step(result, "authenticate", authenticate)) {
    add_row(result, "metadata", true,
            concat("brokers: ", cluster.advertised.size(), ", visible topics: ", cluster.topics));
    dial_each(result, "advertised", cluster.advertised);
  }
  if (const auto settings = registry::read_settings(profile.options))
    run_step(result, "registry", [&] { return pg::await(RegistryCheck(*settings)); });
  return 0;
}

}  // namespace
}  // namespace kafka_stream

KAFKA_STREAM_SQL_FUNCTION(kafka_profile_test, kafka_stream::test)
