// Which part of a message each column of a foreign table writes.
#include "fdw/row_encoder.h"

#include <algorithm>

#include "base/text.h"
#include "format/avro_derivation.h"
#include "pg/guard.h"

extern "C" {
#include "access/relation.h"
#include "catalog/pg_type_d.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
}

namespace kafka_stream::fdw {
namespace {

const TopicTable& check_writable(const TopicTable& table) {
  const Options& options = table.spec.options;
  const auto refuse_if = [](bool applies, std::string_view setting) {
    if (!applies) return;
    throw Error(sqlstate::not_supported, concat("cannot write to a foreign table with ", setting))
        .with_hint("Write through another foreign table on the same topic.");
  };
  const bool is_csv = table.spec.format == Format::Csv;
  refuse_if(table.spec.format == Format::Protobuf, R"(format "protobuf")");
  refuse_if(options.envelope != Envelope::None, R"(the option "envelope")");
  refuse_if(options.avro_schema.has_value(), R"(the option "avro_schema")");
  refuse_if(!options.encoding.empty(), R"(an "encoding" other than UTF-8)");
  refuse_if(options.decimal_separator != '.', R"(a comma as "decimal_separator")");
  refuse_if(is_csv && options.skip_lines != 0, R"(the option "skip_lines")");
  return table;
}

Oid base_type_of(const Target& target) {
  return pg::call([&] { return getBaseType(target.type); });
}

Error wrong_type(const Target& target, std::string_view source, std::string_view types) {
  return error_about(target.name, sqlstate::wrong_object_type,
                     concat("a column that writes ", source, " must have type ", types));
}

}  // namespace

RowEncoder::RowEncoder(TopicTable table)
    : table_(std::move(table)), targets_(resolve_targets(check_writable(table_).spec, table_.row_type)) {
  Columns columns;
  Relation relation = pg::call([&] { return relation_open(table_.relation, NoLock); });
  for (size_t i = 0; i < targets_.column_count; ++i) {
    const FormData_pg_attribute& attribute = *TupleDescAttr(RelationGetDescr(relation), static_cast<int>(i));
    if (attribute.attisdropped) continue;
    if (targets_.all[i].generated && attribute.attgenerated != ATTRIBUTE_GENERATED_STORED) {
      throw error_about(targets_.all[i].name, sqlstate::not_supported,
                        "cannot write a virtual generated column")
          .with_hint("Declare it STORED, or compute it in a view.");
    }
    columns.push_back({&targets_.all[i], i, attribute.attndims, !attribute.attnotnull});
  }
  pg::call([&] { relation_close(relation, NoLock); });
  for (const Column& column : columns) assign(column);
  plan_key(columns);
  plan_fields();
}

void RowEncoder::assign(const Column& column) {
  const Target& target = *column.target;
  const Origin origin = target.source.origin;
  const bool is_whole = target.source.path.empty();
  const Format format = table_.spec.format;
  const auto is = [&](Origin wanted) { return target.feed == Target::Feed::Source && origin == wanted; };
  // NOT NULL describes what is read from these, and a NULL leaves the choice to Kafka.
  Column optional = column;
  optional.is_nullable = true;

  const bool is_message = (is(Origin::Value) && format != Format::Avro) ||
                          (is(Origin::Record) && is_whole && format == Format::Json);
  const bool is_computed = target.generated && format != Format::Raw;
  if (target.feed == Target::Feed::Name || is_computed || (is(Origin::Record) && !is_whole)) {
    fields_.push_back(column);
  } else if (is_message && !whole_value_) {
    const Oid type = base_type_of(target);
    const bool is_spelled = is(Origin::Value) && (type == TEXTOID || type == VARCHAROID || type == BYTEAOID);
    checks_whole_value_ = format == Format::Json;
    whole_value_ = format == Format::Json && !is_spelled ? ColumnReader(column, Notation::Json)
                                                         : ColumnReader::of_bytes(column);
  } else if (is(Origin::Key) && !is_whole) {
    key_fields_.push_back(column);
  } else if (is(Origin::Key) && !whole_key_) {
    whole_key_.emplace(Columns{column}, false, table_.spec.options);
  } else if (is(Origin::Headers)) {
    assign_headers(column);
  } else if (is(Origin::Partition) && !partition_) {
    partition_.emplace(optional, Notation::Text);
  } else if (is(Origin::Timestamp) && !timestamp_) {
    assign_timestamp(column);
  } else if (is(Origin::Tombstone) && !tombstone_) {
    if (base_type_of(target) != BOOLOID) throw wrong_type(target, "@tombstone", "boolean");
    tombstone_.emplace(optional, Notation::Text);
  } else if (std::count(table_.key.begin(), table_.key.end(), target.name) == 0) {
    unwritable_.push_back(column);
  }
}

void RowEncoder::assign_timestamp(const Column& column) {
  const Oid type = base_type_of(*column.target);
  timestamp_is_count_ = type == INT8OID;
  if (type == TIMESTAMPTZOID || type == INT8OID) {
    timestamp_ = column;
  } else {
    unwritable_.push_back(column);
  }
}

void RowEncoder::assign_headers(const Column& column) {
  const Path& path = column.target->source.path;
  if (!path.empty()) return header_columns_.push_back({path.front().name, ColumnReader::of_bytes(column)});
  header_columns_.push_back({std::nullopt, ColumnReader(column, Notation::Json)});
}

void RowEncoder::plan_key(const Columns& columns) {
  Columns named;
  for (const std::string& name : table_.key) {
    std::copy_if(columns.begin(), columns.end(), std::back_inserter(named),
                 [&](const Column& column) { return column.target->name == name; });
  }
  if (named.empty()) {
    if (!key_fields_.empty()) composed_key_.emplace(key_fields_, true, table_.spec.options);
    return;
  }
  bool is_record = named.size() > 1;
  for (const Column& column : key_fields_) {
    const bool is_named = std::count(table_.key.begin(), table_.key.end(), column.target->name) != 0;
    is_record |= is_named;
    if (!is_named) unwritable_.push_back(column);
  }
  key_fields_.clear();
  composed_key_.emplace(named, is_record, table_.spec.options);
}

void RowEncoder::plan_fields() {
  const Format format = table_.spec.format;
  if (fields_.empty()) {
    if (whole_value_ || tombstone_) return;
    throw Error(sqlstate::wrong_object_type, "no column of the foreign table can write a message's value")
        .with_hint("Add a column for a field, or a boolean one with the source @tombstone.");
  }
  if (format == Format::Csv) {
    csv_.emplace(fields_, table_.spec.options);
    return;
  }
  for (const Column& column : fields_)
    record_.add(path_of(*column.target), {column, format == Format::Avro ? Notation::Avro : Notation::Json});
  if (format != Format::Avro) return record_.refuse_if_wrapper(table_.spec.options);
  // A registry takes a renamed record for another one, so the table's name would be a poor choice.
  avro_text_ = derive_avro_schema(record_.shape(table_.topic));
  SchemaText text;
  text.text = avro_text_;
  avro_.emplace(text);
}

}  // namespace kafka_stream::fdw
