#include "registry/compiler.h"

#include <openssl/evp.h>

#include "base/text.h"

namespace kafka_stream::registry {

Compiler::Digest Compiler::digest_of(const SchemaText& text) {
  std::string whole = concat(static_cast<int>(text.type), ' ', text.text.size(), ' ', text.text);
  for (const auto& [name, content] : text.references)
    whole += concat(name.size(), ' ', name, content.size(), ' ', content);
  Digest digest{};
  if (EVP_Digest(whole.data(), whole.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1)
    throw std::bad_alloc();
  return digest;
}

std::shared_ptr<const Schema> Compiler::compile(const SchemaText& text) {
  if (text.type == SchemaType::Json) return nullptr;
  const Digest digest = digest_of(text);
  // Held while compiling, which also keeps the memory that this takes to one schema's.
  const std::lock_guard lock(mutex_);
  std::erase_if(compiled_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<const Schema> schema = compiled_[digest].lock();
  if (!schema) schema = text.type == SchemaType::Avro ? compile_avro(text) : compile_protobuf(text);
  compiled_[digest] = schema;
  return schema;
}

}  // namespace kafka_stream::registry
