#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "format/schema_source.h"
#include "registry/settings.h"

namespace kafka_stream::registry {

// A working registry will not take a schema, and asking again will not help until someone acts.
struct SchemaRefused : Error {
  explicit SchemaRefused(Error error) : Error(std::move(error)) {}
};

// The registry's REST interface. Calls block, so they belong in the background, on one thread at a time.
// Whatever keeps the registry from answering is an Error with SQLSTATE connection_failure that names it.
class Client {
 public:
  explicit Client(Settings settings);

  // With its references, unless it is a JSON Schema. None if the registry says that it has no such schema.
  // `subject`, which may be empty, lets the registry choose among contexts that each have this id.
  std::optional<SchemaText> fetch(const SchemaId& id, const std::string& subject);

  // None if there is no such subject.
  std::optional<SchemaText> fetch_latest(const std::string& subject);

  // The id of an Avro schema under `subject`, where it is registered if it is new. Throws SchemaRefused.
  int32_t register_avro(const std::string& subject, std::string_view schema);

  // Throws unless a registry answers and accepts the credentials.
  void check();

 private:
  class Reply;
  class References;

  // The ":.name:" of the context in which the registry found the schema at `path`, if it will say.
  std::string ask_context(const std::string& path, const SchemaId& id, const std::string& subject);
  SchemaText schema_in(const Reply& reply, std::string_view context = "");
  SchemaRefused refusal(const Reply& reply, const std::string& subject) const;
  // A POST if there is a body.
  Reply request(const std::string& path, const std::optional<std::string>& body = std::nullopt);
  Error failure(const std::string& cause, long status = 0) const;
  Error failure(const Reply& reply, std::string_view about = "") const;

  Settings settings_;
  std::optional<kafka::HttpClient> http_;
};

}  // namespace kafka_stream::registry
