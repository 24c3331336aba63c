#include "format/protobuf_file.h"

#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/stubs/common.h>
#include <openssl/evp.h>

#include <algorithm>
#include <string>

#include "base/text.h"

namespace kafka_stream::protobuf {
namespace {

namespace pb = google::protobuf;

// The parser recurses for each brace, and keeps up to 500 bytes for each token: more the deeper it lies.
constexpr size_t max_file_bytes = size_t{1} << 20;
constexpr int max_tokens = 200'000;
constexpr int max_open_braces = 31;

class FirstError final : public pb::io::ErrorCollector {
 public:
#if GOOGLE_PROTOBUF_VERSION < 4022000
  void AddError(int line, int /*column*/, const std::string& text) override {
    keep(line, text);
  }
#else
  void RecordError(int line, int /*column*/, absl::string_view text) override {
    keep(line, std::string(text));
  }
#endif

  void raise() const {
    if (!text_.empty()) throw invalid_schema("it cannot be parsed").with_detail(text_);
  }

 private:
  void keep(int line, std::string_view text) {
    constexpr size_t longest = 200;
    if (text_.empty()) text_ = concat("Line ", line + 1, ": ", clip(text, longest));
  }

  std::string text_;
};

struct Tokens {
  explicit Tokens(std::string_view text)
      : stream(text.data(), static_cast<int>(text.size())), tokenizer(&stream, &error) {}

  FirstError error;
  pb::io::ArrayInputStream stream;
  pb::io::Tokenizer tokenizer;
};

Error uses_editions() {
  return Error(sqlstate::not_supported, "Protobuf editions are not supported")
      .with_hint("Write the schema in proto2 or proto3 syntax.");
}

// The same declarations on the same lines, in a form that every version of the parser takes quickly and
// quietly.
std::string prepare_source(std::string_view source) {
  Tokens tokens(source);
  std::string prepared;
  std::string previous;
  int line = 0;
  int open_braces = 0;
  bool is_proto3 = false;
  bool follows_label = false;
  constexpr std::string_view required = "required";
  for (int count = 0; tokens.tokenizer.Next(); ++count) {
    const pb::io::Tokenizer::Token& token = tokens.tokenizer.current();
    std::string_view text = token.text;
    if (count == max_tokens)
      throw schema_too_large(concat("has a file of more than ", max_tokens, " tokens"));
    if (count == 0 && text == "edition") throw uses_editions();
    if (count == 0 && text != "syntax") prepared = R"(syntax = "proto2";)";
    if (count == 2 && prepared.ends_with("syntax = ")) is_proto3 = text.find("proto2") == text.npos;
    if (text == "{" && ++open_braces > max_open_braces)
      throw schema_too_large(concat("is nested more than ", max_open_braces, " levels deep"));
    if (text == "}" && open_braces > 0) --open_braces;
    // Confluent's registry prints this option, which newer parsers refuse.
    if (text == "map_entry" && previous == "option") text = "(map_entry)";
    // The parser names a oneof for each optional field, in cubic time if their names repeat. This label has
    // no other use in proto3, and settle() changes it back.
    // Before an equals sign it was no label, but an enum's symbol.
    if (follows_label && text == "=") prepared.replace(prepared.rfind(required), required.size(), "optional");
    follows_label =
        is_proto3 && text == "optional" && (previous == ";" || previous == "{" || previous == "}");
    if (follows_label) text = required;
    prepared.append(static_cast<size_t>(token.line - line), '\n').append(text).append(1, ' ');
    line = token.line;
    previous = token.text;
  }
  tokens.error.raise();
  if (prepared.empty()) throw invalid_schema("it is empty");
  return prepared;
}

void settle(pb::DescriptorProto& message, bool is_proto3) {
  // Confluent does not count the entry types that map<,> implies before those that are written out.
  auto& nested = *message.mutable_nested_type();
  std::stable_partition(nested.pointer_begin(), nested.pointer_end(),
                        [](const pb::DescriptorProto* type) { return !type->options().map_entry(); });
  for (pb::DescriptorProto& type : nested) settle(type, is_proto3);

  const auto& options = message.options().uninterpreted_option();
  if (std::any_of(options.begin(), options.end(), [](const pb::UninterpretedOption& option) {
        return option.name(0).name_part() == "map_entry" && option.identifier_value() == "true";
      })) {
    message.mutable_options()->set_map_entry(true);
  }
  for (pb::FieldDescriptorProto& field : *message.mutable_field()) {
    if (!is_proto3 || field.label() != pb::FieldDescriptorProto::LABEL_REQUIRED) continue;
    field.set_label(pb::FieldDescriptorProto::LABEL_OPTIONAL);
    field.set_proto3_optional(true);
  }
}

File parse_source(std::string_view source) {
  const std::string prepared = prepare_source(source);
  Tokens tokens(prepared);
  pb::compiler::Parser parser;
  parser.RecordErrorsTo(&tokens.error);
  File file;
  const bool is_parsed = parser.Parse(&tokens.tokenizer, &file);
  tokens.error.raise();
  if (!is_parsed) throw invalid_schema("it cannot be parsed");
  for (pb::DescriptorProto& message : *file.mutable_message_type())
    settle(message, file.syntax() == "proto3");
  return file;
}

File parse_descriptor(std::string_view base64) {
  std::string bytes(base64.size(), '\0');
  const int padded_size =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(base64.data()), static_cast<int>(base64.size()));
  const int padding = base64.ends_with("==") ? 2 : base64.ends_with('=') ? 1 : 0;
  File file;
  if (padded_size <= 0 || !file.ParsePartialFromArray(bytes.data(), padded_size - padding))
    throw invalid_schema("it is neither .proto source nor a descriptor in base64");
  if (file.syntax() == "editions") throw uses_editions();
  return file;
}

}  // namespace

Error invalid_schema(std::string_view cause) {
  return Error(sqlstate::data_exception, concat("invalid Protobuf schema: ", cause));
}

Error schema_too_large(std::string_view cause) {
  return Error(sqlstate::limit_exceeded, concat("Protobuf schema ", cause));
}

File parse_file(std::string_view text) {
  if (text.size() > max_file_bytes) throw schema_too_large("has a file of more than 1 MiB");
#if GOOGLE_PROTOBUF_VERSION < 4022000
  const pb::LogSilencer silencer;  // These versions may report invalid UTF-8 on stderr.
#endif
  return text.find_first_of(";{") != std::string_view::npos ? parse_source(text)
                                                            : parse_descriptor(trim(text));
}

}  // namespace kafka_stream::protobuf
