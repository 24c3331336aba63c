#include "fdw/schema_check.h"

#include <future>
#include <tuple>

#include "format/framed_decoder.h"
#include "pg/broker_wait.h"
#include "registry/client.h"
#include "registry/lru.h"

namespace kafka_stream::fdw {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto patience = 2s;
constexpr auto pause_after_outage = 1min;

// Returns whether the registry answered in time.
bool try_to_register(const registry::Settings& settings, const std::string& subject,
                     const std::string& schema) {
  auto job = std::make_shared<std::packaged_task<void()>>(
      [=] { registry::Client(settings).register_avro(subject, schema); });
  std::future<void> outcome = job->get_future();
  pg::prepare_for_threads();
  kafka::run_in_background([job] { (*job)(); }, kafka::AtExit::Abandon);
  const Clock::time_point deadline = Clock::now() + patience;
  while (outcome.wait_for(0s) != std::future_status::ready) {
    if (Clock::now() >= deadline) return false;
    pg::wait_for_wakeup(100ms);
  }
  try {
    outcome.get();
    return true;
  } catch (const registry::SchemaRefused&) {
    throw;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void check_schema(const catalog::Profile& profile, const std::string& subject, const std::string& schema) {
  // When to ask next, by registry, subject and schema.
  static registry::Lru<std::tuple<std::string, std::string, std::string>, Clock::time_point> asked{256,
                                                                                                   16 << 20};

  const auto url = profile.options.find("schema_registry_url");
  if (url == profile.options.end()) throw needs_registry("writing Avro");
  const std::tuple key{url->second, subject, schema};
  if (const Clock::time_point* next = asked.find(key); next != nullptr && Clock::now() < *next) return;
  const std::optional<registry::Settings> settings = registry::read_settings(profile.options);
  const bool is_registered = settings && try_to_register(*settings, subject, schema);
  asked.put(key, is_registered ? Clock::time_point::max() : Clock::now() + pause_after_outage, schema.size());
}

}  // namespace kafka_stream::fdw
