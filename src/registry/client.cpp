#include "registry/client.h"

#include <map>

#include "base/json_output.h"
#include "base/text.h"
#include "kafka/json_member.h"

namespace kafka_stream::registry {
namespace {

using kafka::JsonMember;
using kafka::text_of;
using kafka::url_encode;

constexpr int64_t schema_not_found = 40403;
constexpr size_t most_references = 1000;
constexpr int deepest_reference = 64;

std::optional<int64_t> integer_of(JsonMember member) {
  int64_t number = 0;
  if (member.get(number) == simdjson::SUCCESS) return number;
  return parse_integer<int64_t>(text_of(member));
}

// The ":.name:" that a subject outside the default context starts with.
std::string_view context_of(std::string_view subject) {
  return subject.substr(0, subject.starts_with(":.") ? subject.find(':', 1) + 1 : 0);
}

// Such a rule turns the whole datum into other bytes, which could well decode to wrong values.
void refuse_encoding_rules(JsonMember rule_set) {
  simdjson::dom::array rules;
  if (rule_set["encodingRules"].get(rules) != simdjson::SUCCESS) return;
  for (const simdjson::dom::element rule : rules) {
    if (bool is_disabled = false; rule["disabled"].get(is_disabled) == simdjson::SUCCESS && is_disabled)
      continue;
    throw Error(
        sqlstate::not_supported,
        concat("its encoding rule ", in_quotes(clip(text_of(rule["type"]), 100)), " is not supported"));
  }
}

std::string_view hint_for(std::string_view cause, long status) {
  if (status == 401 || status == 403) {
    return R"(Check "schema_registry_username" and "schema_registry_password", or "schema_registry_token", )"
           "and that they may read this schema.";
  }
  if (cause.find("certificate") != std::string_view::npos) {
    return R"(Give the registry's certificate authority in "schema_registry_ca_pem", and use the host name )"
           R"(that its certificate has. A client certificate goes in "schema_registry_certificate_pem".)";
  }
  if (cause.starts_with("its answer is longer"))
    return R"(Check "schema_registry_url". If it is right, the schema is too large to be read.)";
  if (cause.starts_with("Timeout"))
    return R"(Check "schema_registry_url", "schema_registry_connect_timeout" and "schema_registry_timeout".)";
  return R"(Check that the registry is running at "schema_registry_url".)";
}

}  // namespace

class Client::Reply {
 public:
  explicit Reply(const kafka::HttpAnswer& answer)
      : status_(answer.status),
        size_(answer.body.size()),
        parser_(std::make_unique<simdjson::dom::parser>()),
        json_(parser_->parse(answer.body)) {}

  JsonMember operator[](const char* name) const { return json_[name]; }
  JsonMember first() const { return json_.at(0); }
  long status() const { return status_; }
  size_t size() const { return size_; }
  bool is_list() const { return status_ == 200 && json_.is_array(); }
  // Protobuf's schema may be an empty file.
  bool has_schema() const { return status_ == 200 && json_["schema"].is_string(); }
  bool hides_context_of_references() const {
    return has_schema() && json_["references"].at(0).is_object() && !json_["subject"].is_string();
  }
  std::optional<int32_t> id() const {
    const int64_t id = status_ == 200 ? integer_of(json_["id"]).value_or(-1) : -1;
    return id >= 0 && id <= INT32_MAX ? std::optional(static_cast<int32_t>(id)) : std::nullopt;
  }
  // A proxy's answer has no error code.
  bool refuses_schema() const {
    return (status_ == 409 || status_ == 422) && integer_of(json_["error_code"]);
  }
  // A subject, a version or a schema.
  bool denies_something() const { return status_ == 404 && integer_of(json_["error_code"]) > status_; }
  bool denies_schema() const { return status_ == 404 && integer_of(json_["error_code"]) == schema_not_found; }

 private:
  long status_;
  size_t size_;
  // What it has parsed points back at it.
  std::unique_ptr<simdjson::dom::parser> parser_;
  JsonMember json_;
};

// Gathers what one schema refers to.
class Client::References {
 public:
  References(Client& client, SchemaText& schema) : client_(client), schema_(schema) {}

  void add_those_of(const Reply& parent, std::string_view context, int depth) {
    bytes_ += parent.size();
    const size_t most_bytes = client_.settings_.http.longest_answer;
    if (depth > deepest_reference || is_complete_.size() > most_references || bytes_ > most_bytes) {
      throw Error(sqlstate::limit_exceeded, "its references are too many, too deep or too large")
          .with_detail(concat("The limits are ", most_references, " schemas, ", deepest_reference,
                              " levels and ", most_bytes, " bytes."));
    }
    simdjson::dom::array references;
    if (parent["references"].get(references) != simdjson::SUCCESS) return;
    if (context.empty()) context = context_of(text_of(parent["subject"]));
    for (const simdjson::dom::element reference : references) add(reference, context, depth);
  }

 private:
  void add(simdjson::dom::element reference, std::string_view context, int depth) {
    const std::string name(text_of(reference["name"]));
    const auto [known, is_new] = is_complete_.emplace(name, false);
    if (known->second) return;
    if (!is_new)
      throw Error(sqlstate::data_exception, concat("its reference ", in_quotes(name), " is circular"));
    const std::string_view given = text_of(reference["subject"]);
    const std::string subject = concat(context_of(given).empty() ? context : "", given);
    const int64_t number = integer_of(reference["version"]).value_or(-1);
    const std::string version = number < 0 ? "latest" : std::to_string(number);
    // Old messages outlive the versions that their schemas refer to.
    const Reply reply =
        client_.request(concat("/subjects/", url_encode(subject), "/versions/", version, "?deleted=true"));
    if (!reply.has_schema())
      throw client_.failure(reply, concat(" for version ", version, " of subject ", in_quotes(subject)));
    add_those_of(reply, "", depth + 1);
    schema_.references.push_back({name, std::string(text_of(reply["schema"]))});
    known->second = true;
  }

  Client& client_;
  SchemaText& schema_;
  // By name. False while its own references are being fetched.
  std::map<std::string, bool> is_complete_;
  size_t bytes_ = 0;
};

Client::Client(Settings settings) : settings_(std::move(settings)) {}

std::optional<SchemaText> Client::fetch(const SchemaId& id, const std::string& subject) {
  const std::string path =
      concat("/schemas/", id.guid.empty() ? "ids/" : "guids/", url_encode(id.describe()));
  std::string guess = subject;
  Reply reply = request(guess.empty() ? path : concat(path, "?subject=", url_encode(guess)));
  // The subject is a guess from the topic's name, and some registries take it as a condition.
  if (!guess.empty() && reply.denies_something()) {
    guess.clear();
    reply = request(path);
  }
  if (reply.denies_schema()) return std::nullopt;
  if (!id.guid.empty() && reply.status() == 404) {
    // Many registries have no GUIDs, and any stray message that starts with the byte 1 seems to name one.
    check();
    // Again, as the first answer may have been the last of an outage.
    if (request(path).status() == 404) return std::nullopt;
  }
  return schema_in(reply, reply.hides_context_of_references() ? ask_context(path, id, guess) : "");
}

std::string Client::ask_context(const std::string& path, const SchemaId& id, const std::string& subject) {
  const bool is_guid = !id.guid.empty();
  // Only a subject can lead the registry out of the URL's own context.
  if (!is_guid && subject.empty()) return "";
  const Reply reply =
      request(is_guid ? path + "/ids" : concat(path, "/subjects?deleted=true&subject=", url_encode(subject)));
  const long status = reply.status();
  if (status == 408 || status == 429 || (status >= 500 && status != 501)) throw failure(reply);
  // Registries that have no contexts may lack these lists, and credentials may not reach them.
  if (!reply.is_list()) return "";
  if (!is_guid) return std::string(context_of(text_of(reply.first())));
  const std::string_view context = text_of(reply.first()["context"]);
  return context.size() > 1 ? concat(':', context, ':') : "";
}

std::optional<SchemaText> Client::fetch_latest(const std::string& subject) {
  const Reply reply = request(concat("/subjects/", url_encode(subject), "/versions/latest"));
  if (reply.denies_something()) return std::nullopt;
  return schema_in(reply);
}

int32_t Client::register_avro(const std::string& subject, std::string_view schema) {
  const Field member{"schema", Value::string(schema)};
  std::string body;
  append_json(Value::record({&member, 1}), body);
  const std::string path = concat("/subjects/", url_encode(subject));
  const Reply reply = request(path + "/versions", body);
  if (const auto id = reply.id()) return *id;
  // Credentials or a registry that only read can still find what someone else has registered.
  const long status = reply.status();
  if (status == 401 || status == 403 || status == 405 || status == 422) {
    const Reply known = request(path, body);
    if (const auto id = known.id()) return *id;
    if (!known.denies_something() && !reply.refuses_schema()) throw failure(known);
    if (known.status() >= 500) throw failure(known);
    throw refusal(reply, subject);
  }
  if (reply.refuses_schema()) throw refusal(reply, subject);
  throw failure(reply);
}

SchemaRefused Client::refusal(const Reply& reply, const std::string& subject) const {
  constexpr size_t longest_reason = 2000;
  Error error(sqlstate::wrong_state, concat("the schema registry at \"", settings_.url,
                                            "\" refuses the schema for subject ", in_quotes(subject)));
  if (reply.refuses_schema()) {
    const std::string reason = settings_.security.without_secrets(std::string(text_of(reply["message"])));
    error.detail = concat("The registry says: ", clip(reason, longest_reason));
    error.hint =
        R"(Change the columns or the subject's settings, or name another with the option "subject".)";
  } else {
    error.detail = concat("The subject lacks this schema, and registering it gives ",
                          kafka::describe_status(reply.status()), '.');
    error.hint = "Let the profile's credentials write to the subject, or register the schema for them.";
  }
  return SchemaRefused(std::move(error));
}

SchemaText Client::schema_in(const Reply& reply, std::string_view context) {
  if (!reply.has_schema()) throw failure(reply);
  SchemaText schema;
  schema.text = text_of(reply["schema"]);
  const std::string_view type = text_of(reply["schemaType"]);
  if (type == "JSON") {
    schema.type = SchemaType::Json;
    return schema;
  }
  if (type == "PROTOBUF") {
    schema.type = SchemaType::Protobuf;
  } else if (!type.empty() && type != "AVRO") {
    throw Error(sqlstate::not_supported, concat("its type ", in_quotes(type), " is not supported"));
  }
  refuse_encoding_rules(reply["ruleSet"]);
  References(*this, schema).add_those_of(reply, context, 0);
  return schema;
}

void Client::check() {
  const Reply reply = request("/schemas/types");
  if (reply.is_list()) return;
  // Registries that know only Avro lack that list.
  if (reply.status() != 404 || !request("/subjects").is_list()) throw failure(reply);
}

Client::Reply Client::request(const std::string& path, const std::optional<std::string>& body) {
  try {
    if (!http_) http_.emplace(settings_.http);
    return Reply(http_->send(settings_.url + path, body));
  } catch (const Error& error) {
    throw failure(error.message);
  }
}

Error Client::failure(const std::string& cause, long status) const {
  constexpr size_t longest_cause = 300;
  return Error(sqlstate::connection_failure,
               concat("request to the schema registry at \"", settings_.url,
                      "\" failed: ", clip(settings_.security.without_secrets(cause), longest_cause)))
      .with_hint(std::string(hint_for(cause, status)));
}

Error Client::failure(const Reply& reply, std::string_view about) const {
  const long status = reply.status();
  if (status / 100 == 2) return failure(concat("its answer", about, " is not a schema registry's"));
  std::string cause = concat(kafka::describe_status(status), about);
  // Whatever else is at this address is not the caller's to read, and a refusal may repeat the credentials.
  if (integer_of(reply["error_code"]) && status != 401 && status != 403)
    cause += concat(": ", kafka::first_line_of(reply["message"]));
  return failure(cause, status);
}

}  // namespace kafka_stream::registry
