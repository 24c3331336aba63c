#include "kafka/krb5_config.h"

#include <unistd.h>

#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <vector>

#include "base/text.h"

// setenv can free the environment under another thread's getenv. So nothing here is ever freed or moved: each
// path gets a variable at the front of a new copy, and one byte of its name switches it on and off.
namespace kafka_stream::kafka {
namespace {

std::mutex switch_mutex;
char* initial_in_force = nullptr;

void switch_to(char* initial) {
  if (initial == initial_in_force) return;
  if (initial != nullptr) std::atomic_ref(*initial).store('K');
  if (initial_in_force != nullptr) std::atomic_ref(*initial_in_force).store('_');
  initial_in_force = initial;
}

void prepend_to_environment(char* variable) {
  static auto& copies = *new std::list<std::vector<char*>>;
  std::vector<char*>& copy = copies.emplace_back(1, variable);
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) copy.push_back(*entry);
  copy.push_back(nullptr);
  std::atomic_ref(environ).store(copy.data());
}

}  // namespace

struct Krb5Config::Variable {
  std::string text;
  int claims = 0;
};

Krb5Config::Variable& Krb5Config::variable_for(const std::string& path) {
  static auto& variables = *new std::map<std::string, Variable>;
  Variable& variable = variables[path];
  if (variable.text.empty()) {
    variable.text = concat("_RB5_CONFIG=", path);
    prepend_to_environment(variable.text.data());
  }
  return variable;
}

Krb5Config::Krb5Config(const std::string& path) {
  if (path.empty()) return;
  const std::lock_guard lock(switch_mutex);
  variable_ = &variable_for(path);
  ++variable_->claims;
}

Krb5Config::~Krb5Config() {
  const std::lock_guard lock(switch_mutex);
  if (variable_ != nullptr && --variable_->claims == 0 && initial_in_force == variable_->text.data())
    switch_to(nullptr);
}

void Krb5Config::apply() const {
  const std::lock_guard lock(switch_mutex);
  switch_to(variable_ == nullptr ? nullptr : variable_->text.data());
}

}  // namespace kafka_stream::kafka
