#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>

#include "format/schema.h"

namespace kafka_stream::registry {

// Compiles a schema once for as long as it is in use, however many topics or ids lead to it. Any thread may
// call it.
class Compiler {
 public:
  // Null for a JSON Schema.
  std::shared_ptr<const Schema> compile(const SchemaText& text);

 private:
  using Digest = std::array<unsigned char, 32>;

  static Digest digest_of(const SchemaText& text);

  std::mutex mutex_;
  std::map<Digest, std::weak_ptr<const Schema>> compiled_;
};

}  // namespace kafka_stream::registry
