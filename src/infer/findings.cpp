#include "infer/findings.h"

#include <algorithm>

#include "base/text.h"
#include "format/debezium.h"
#include "format/decoder.h"
#include "format/key_reader.h"
#include "infer/names.h"
#include "infer/spelling.h"
#include "mapping/csv_header.h"
#include "pg/guard.h"
#include "pg/schema_wait.h"

namespace kafka_stream {
namespace {

CsvLayout csv_layout_of(const Options& options) {
  CsvLayout layout{options.csv_columns, 0, {}};
  if (options.header || layout.names.empty()) return layout;
  CsvHeader header;
  for (size_t i = 0; i < layout.names.size(); ++i) header.add_name_at(i, layout.names[i]);
  layout.is_header = [header](auto line) mutable { return header.names_the_columns(line); };
  return layout;
}

bool is_text(const std::optional<std::string_view>& bytes) {
  constexpr size_t enough = 1000;
  const std::string_view start = clip(bytes.value_or(""), enough);
  return start.find('\0') == std::string_view::npos && is_unicode(start);
}

// Returns the error that is the message's own fault, if there is one.
std::optional<Error> attempt(const std::function<void()>& work) {
  pg::check_for_interrupts();
  try {
    awaiting_schemas(work);
    return std::nullopt;
  } catch (const SchemaUnavailable&) {
    throw;
  } catch (const Error& error) {
    if (!error.raised_in.empty()) throw;
    return error;
  }
}

Error none_is_readable(Error first, const Message& message, Format format) {
  first.message = concat("cannot infer columns, as no message can be read as ", in_quotes(name_of(format)),
                         ": ", first.message);
  const std::string_view bytes = message.value.value_or("");
  const bool is_of_text = format == Format::Json || format == Format::Csv;
  if (is_of_text && bytes.starts_with(std::string_view("\0\0", 2))) {
    first.hint = R"(It starts with a schema id. Use the format "avro" or "protobuf", and a profile that has )"
                 R"("schema_registry_url".)";
  }
  return first;
}

// Such a column is right as it is, but not what the user would choose.
void mention_unordered_dates(const std::vector<InferredColumn>& columns, const Options& options) {
  if (options.date_order) return;
  Options ordered = options;
  for (const InferredColumn& column : columns) {
    if (column.type != "text" || !column.example) continue;
    const auto is_date_in = [&](kafka_stream::DateOrder order) {
      ordered.date_order = order;
      const Value example = Value::string(*column.example);
      return datatype_of(example, ordered) != datatype_of(example, options);
    };
    if (!is_date_in(kafka_stream::DateOrder::Dmy) && !is_date_in(kafka_stream::DateOrder::Mdy)) continue;
    pg::report(NOTICE, Error("00000", concat("column ", in_quotes(column.name),
                                             " is inferred as text, as the order of day and month in ",
                                             in_quotes(*column.example), " is not known"))
                           .with_hint(R"(For dates, set the option "date_order" to "dmy" or "mdy".)"));
  }
}

}  // namespace

Findings::Findings(const StreamSpec& spec, std::span<const Message> messages, SchemaSource* schemas)
    : spec_(spec), message_schemas_(spec, schemas), rows_(spec), keys_(spec), event_sources_(spec) {
  const auto decoder = make_decoder(spec.format, spec.options, csv_layout_of(spec.options), schemas);
  has_rows_ = spec.format == Format::Raw;
  std::optional<Error> failure;
  for (const Message& message : messages) {
    keys_are_text_ = keys_are_text_ && is_text(message.key);
    values_are_text_ = values_are_text_ && is_text(message.value);
    std::optional<Error> error = attempt([&] { add_value(message, *decoder); });
    if (error && !failure) failure = none_is_readable(std::move(*error), message, spec.format);
  }
  if (failure && !has_rows_) throw Error(*failure);
  if (const DeclaredType* given = message_schemas_.given()) {
    rows_.declare(*given);
    has_rows_ = true;
  }
  add_keys(messages, schemas);
  mention_unordered_dates(rows_.columns().columns, spec.options);
  if (looks_like_events_) {
    pg::report(NOTICE,
               Error("00000", "the messages look like Debezium's change events")
                   .with_hint(R"(For a copy of their table, set the option "envelope" to "debezium".)"));
  }
}

void Findings::add_value(const Message& message, Decoder& decoder) {
  Arena arena;
  const std::span<const Value> records = decoder.decode(message, arena);
  const DeclaredType* schema = records.empty() ? nullptr : message_schemas_.of(message);
  for (Value record : records) {
    if (record.is_null()) continue;
    if (spec_.options.envelope == Envelope::None) {
      looks_like_events_ =
          looks_like_events_ || (is_change_event(record) && find_member(record, "after") != nullptr);
    } else {
      const Change change = DebeziumEnvelope(spec_.options).open(record, arena);
      if (change.source.kind() == Kind::Record) event_sources_.add(change.source);
      // What a delete leaves of a row is made up but for its key, so only its schema counts.
      record = change.after.is_null() && schema != nullptr && !schema->parts.empty() ? Value::record({})
                                                                                     : change.after;
      if (record.is_null()) continue;
    }
    rows_.add(record, schema);
    has_rows_ = true;
  }
}

void Findings::add_keys(std::span<const Message> messages, SchemaSource* schemas) {
  const auto reads_key = [](const MappingEntry& entry) {
    return trim(entry.source.value_or("")).starts_with("@key");
  };
  if (spec_.mode == Mode::Insert && !spec_.options.deletes() &&
      std::none_of(spec_.mapping.begin(), spec_.mapping.end(), reads_key))
    return;
  KeyReader reader(spec_, {}, schemas);
  bool is_first = true;
  for (const Message& message : messages) {
    if (!message.key || !message.value) continue;
    attempt([&] {
      Arena arena;
      const Value key = reader.read(message, false, arena);
      keys_.add(key);
      if (key.kind() != Kind::Record) return;
      if (std::exchange(is_first, false)) {
        for (const Field& field : key.fields()) key_fields_.emplace_back(field.name);
      }
      std::erase_if(key_fields_, [&](const std::string& name) { return find_member(key, name) == nullptr; });
    });
  }
}

void Findings::declare(const Schema& schema) {
  rows_.declare(*message_schemas_.of(schema));
  has_rows_ = true;
}

InferredColumn Findings::column_for(const std::string& source, const std::string& name) const {
  const Source parsed = parse_source(source);
  InferredColumn column = [&]() -> InferredColumn {
    const auto of_type = [&](const char* type) { return InferredColumn{name, type, {}, {}, {}, {}}; };
    switch (parsed.origin) {
      case Origin::Record: return parsed.path.empty() ? of_type("jsonb") : rows_.column_at(parsed.path, name);
      case Origin::Key:
        if (!parsed.path.empty() || !key_fields_.empty() || spec_.options.key_format >= KeyFormat::Raw)
          return keys_.column_at(parsed.path, name);
        return of_type(keys_are_text_ ? "text" : "bytea");
      case Origin::Value: return of_type(values_are_text_ ? "text" : "bytea");
      case Origin::Partition: return of_type("integer");
      case Origin::Offset: return of_type("bigint");
      case Origin::Timestamp: return of_type("timestamp with time zone");
      case Origin::Headers: return of_type(parsed.path.empty() ? "jsonb" : "text");
      case Origin::Rest: return of_type("jsonb");
      case Origin::EventSource: {
        const bool is_time = parsed.path.size() == 1 && parsed.path.front().name.starts_with("ts_");
        return is_time ? of_type("timestamp with time zone") : event_sources_.column_at(parsed.path, name);
      }
      default: return of_type("text");
    }
  }();
  column.source = source;
  if (parsed.origin != Origin::Record) column.path.clear();
  return column;
}

std::vector<InferredColumn> Findings::columns(const ColumnsWanted& wanted) const {
  auto [columns, is_partial] = rows_.columns(wanted);
  std::vector<std::string> taken = wanted.taken_names;
  for (const InferredColumn& column : columns) taken.push_back(column.name);
  ColumnNames names(taken);
  const auto add = [&, &columns = columns](const char* name, const char* source) {
    const auto has_source = [&](const MappingEntry& entry) { return entry.source == source; };
    if (std::any_of(spec_.mapping.begin(), spec_.mapping.end(), has_source)) return;
    InferredColumn& added = columns.emplace_back(column_for(source, names.take(name)));
    if (added.type == "text") added.type = "bytea";
  };
  if (is_partial) add("rest", "@rest");
  if (spec_.format == Format::Raw) {
    add("partition", "@partition");
    add("message_offset", "@offset");
    add("message_time", "@timestamp");
    add("key", "@key");
    add("value", "@value");
    add("headers", "@headers");
  }
  return columns;
}

}  // namespace kafka_stream
