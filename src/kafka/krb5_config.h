#pragma once

#include <string>

namespace kafka_stream::kafka {

// A claim on the krb5.conf of this process. GSSAPI takes it from the environment alone, on every call, so
// the last one applied holds. The server's own is back when the claims on that one have ended.
class Krb5Config {
 public:
  // An empty path is the server's own. Only the destructor may run on another thread than the main one.
  explicit Krb5Config(const std::string& path);
  Krb5Config(const Krb5Config&) = delete;
  Krb5Config& operator=(const Krb5Config&) = delete;
  ~Krb5Config();

  void apply() const;

 private:
  struct Variable;
  static Variable& variable_for(const std::string& path);

  Variable* variable_ = nullptr;
};

}  // namespace kafka_stream::kafka
