#include "registry/cache.h"

#include <mutex>
#include <set>
#include <tuple>

#include "base/fault.h"
#include "base/text.h"
#include "kafka/background.h"
#include "registry/client.h"
#include "registry/compiler.h"
#include "registry/lru.h"
#include "registry/miss.h"

namespace kafka_stream::registry {
namespace {

using namespace std::chrono_literals;
using Clock = Miss::Clock;

constexpr size_t most_entries = 4096;
constexpr size_t most_schema_bytes = size_t{32} << 20;
constexpr size_t most_requests = 8;
constexpr size_t most_idle_connections = 2;
// How soon to look again at a request that is under way.
constexpr auto request_patience = 200ms;

// The id's number and guid, the topic, and whether it is a key's: one number is a different schema in each
// of a registry's contexts, and the subject decides among them.
using Key = std::tuple<int32_t, std::string, std::string, bool>;

Key key_of(const SchemaQuery& query) {
  if (!query.id.guid.empty()) return {0, query.id.guid, "", false};
  return {query.id.number, "", std::string(query.topic), query.is_key};
}

// What the registry holds under an id, which never changes.
struct Found {
  std::shared_ptr<const Schema> schema;
  // Why it does not compile.
  std::optional<Error> defect;
};

class Cache : public SchemaSource, public std::enable_shared_from_this<Cache> {
 public:
  Cache(Settings settings, Asker asker) : settings_(std::move(settings)), asker_(asker) {
    idle_.reserve(most_idle_connections);
  }

  std::shared_ptr<const Schema> find(const SchemaQuery& query) override {
    const Key key = key_of(query);
    const std::lock_guard lock(mutex_);
    const Found* found = found_.find(key);
    if (found == nullptr) refuse(query, key);
    if (found->defect) throw Error(*found->defect);
    return found->schema;
  }

 private:
  [[noreturn]] void refuse(const SchemaQuery& query, const Key& key) {
    const Instant now = Instant::now();
    const bool is_call = asker_ == Asker::Call || query.topic.empty();
    Miss unasked;
    Miss* known = misses_.find(key);
    Miss& miss = known != nullptr ? *known : unasked;
    const Miss::Verdict verdict =
        is_call ? miss.judge_for_call(now.steady) : miss.judge(query.timestamp_ms, now);
    if (verdict == Miss::Verdict::Unknown) {
      start(key);
      throw SchemaUnavailable({sqlstate::connection_failure, concat("waiting for ", describe(query.id))},
                              false, now.steady + request_patience);
    }
    const bool has_failed = verdict == Miss::Verdict::Failed;
    Error cause = has_failed ? miss.failure() : denial(query.id, verdict);
    Clock::time_point next = miss.ask_again_at();
    if (query.topic.empty() || (is_call && has_failed)) {
      // The error ends the user's call, and the next one deserves an answer of its own.
      misses_.erase(key);
    } else if (verdict != Miss::Verdict::Denied && now.steady >= next) {
      start(key);
      next = now.steady + request_patience;
    }
    if (verdict == Miss::Verdict::Denied) throw Error(std::move(cause));
    throw SchemaUnavailable(std::move(cause), true, next);
  }

  std::string describe(const SchemaId& id) const {
    return concat("schema ", id.describe(), " in the schema registry at \"", settings_.url, '"');
  }

  Error denial(const SchemaId& id, Miss::Verdict verdict) const {
    const std::string message = concat("there is no ", describe(id));
    if (verdict == Miss::Verdict::Denied) {
      return Error(sqlstate::undefined_object, message)
          .with_hint(
              R"(Check that "schema_registry_url" names the registry and context that the producer uses.)");
    }
    return Error(sqlstate::connection_failure, message)
        .with_detail("The message is rejected if that is still so when it is a minute old.");
  }

  void start(const Key& key) {
    if (in_flight_.size() >= most_requests || !in_flight_.insert(key).second) return;
    try {
      kafka::run_in_background([self = shared_from_this(), key] { self->run(key); }, kafka::AtExit::Abandon);
    } catch (const std::exception&) {
      in_flight_.erase(key);
      throw SchemaUnavailable(current_error(), true, Clock::now() + request_patience);
    }
  }

  void run(const Key& key) noexcept {
    std::unique_ptr<Client> client;
    std::unique_lock lock(mutex_);
    if (!idle_.empty()) {
      client = std::move(idle_.back());
      idle_.pop_back();
    }
    lock.unlock();
    const Instant asked = Instant::now();
    std::optional<Found> found;
    std::exception_ptr failure;
    try {
      if (!client) client = std::make_unique<Client>(settings_);
      found = fetch(*client, key);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    lock.lock();
    in_flight_.erase(key);
    if (client && idle_.size() < most_idle_connections) idle_.push_back(std::move(client));
    try {
      record(key, found, failure, asked);
    } catch (const std::bad_alloc&) {
      // It will be asked for again.
      misses_.erase(key);
    }
  }

  std::optional<Found> fetch(Client& client, const Key& key) {
    const auto& [number, guid, topic, is_key] = key;
    const SchemaId id{number, guid};
    try {
      const auto text = client.fetch(id, topic.empty() ? "" : concat(topic, is_key ? "-key" : "-value"));
      if (!text) return std::nullopt;
      return Found{compiler_.compile(*text), std::nullopt};
    } catch (Error& error) {
      if (fault_in_conversion(error) == Fault::Environment) throw;
      error.message = concat("cannot use ", describe(id), ": ", error.message);
      // That one would say that the registry has no such schema.
      if (error.sqlstate == sqlstate::undefined_object) error.sqlstate = sqlstate::data_exception;
      return Found{nullptr, error};
    }
  }

  void record(const Key& key, const std::optional<Found>& found, const std::exception_ptr& failure,
              Instant asked) {
    if (found) {
      misses_.erase(key);
      const size_t defect_bytes = found->defect ? found->defect->describe().size() : 0;
      found_.put(key, *found, found->schema ? found->schema->memory_bytes() : defect_bytes);
      return;
    }
    const Miss* known = misses_.find(key);
    Miss miss = known != nullptr ? *known : Miss();
    try {
      if (failure) std::rethrow_exception(failure);
      miss.record_denial(asked, Clock::now());
    } catch (const std::exception&) {
      miss.record_failure(current_error(), Clock::now());
    }
    misses_.put(key, std::move(miss), 0);
  }

  const Settings settings_;
  const Asker asker_;
  Compiler compiler_;
  std::mutex mutex_;
  Lru<Key, Found> found_{most_entries, most_schema_bytes};
  // Apart, so that garbage ids push out no schema. Each is small, so their number bounds them.
  Lru<Key, Miss> misses_{most_entries, 0};
  std::set<Key> in_flight_;
  std::vector<std::unique_ptr<Client>> idle_;
};

}  // namespace

std::shared_ptr<SchemaSource> open_cache(Settings settings, Asker asker) {
  return std::make_shared<Cache>(std::move(settings), asker);
}

}  // namespace kafka_stream::registry
