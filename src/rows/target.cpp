#include "rows/target.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "pg/encoding.h"
#include "pg/guard.h"
#include "rows/search_path.h"

extern "C" {
#include "access/relation.h"
#include "catalog/pg_type.h"
#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
}

namespace kafka_stream {
namespace {

std::string type_name(Oid type) {
  return pg::from_server(pg::call([&] { return format_type_be(type); }));
}

Targets read_columns(Oid row_type) {
  Targets targets;
  targets.relation = pg::call([&] { return get_typ_typrelid(row_type); });
  if (!OidIsValid(targets.relation)) {
    throw Error(sqlstate::wrong_object_type, concat("type ", type_name(row_type), " is not a row type"))
        .with_hint("Name a table, a view or a composite type, as in NULL::my_table.");
  }
  TupleDesc descriptor = pg::call([&] {
    Relation relation = relation_open(targets.relation, AccessShareLock);
    TupleDesc copy = CreateTupleDescCopyConstr(RelationGetDescr(relation));
    relation_close(relation, NoLock);
    return copy;
  });
  targets.column_count = descriptor->natts;
  targets.all.resize(targets.column_count);
  for (int i = 0; i < descriptor->natts; ++i) {
    const FormData_pg_attribute& attribute = *TupleDescAttr(descriptor, i);
    if (attribute.attisdropped) continue;
    Target& column = targets.all[i];
    column.name = column.field_name = pg::from_server(NameStr(attribute.attname));
    column.type = attribute.atttypid;
    column.typmod = attribute.atttypmod;
    column.collation = attribute.attcollation;
    column.generated = attribute.attgenerated != '\0';
    column.always_identity = attribute.attidentity == ATTRIBUTE_IDENTITY_ALWAYS;
    column.feed = column.generated ? Target::Feed::Nothing : Target::Feed::Name;
  }
  pg::call([&] { FreeTupleDesc(descriptor); });
  return targets;
}

Target make_helper(const std::string& name, const std::string& type) {
  Target helper;
  helper.name = helper.field_name = name;
  helper.feed = Target::Feed::Name;
  const std::string type_text = pg::to_server(type);
  const char kind = pg::call([&] {
    parseTypeString(type_text.c_str(), &helper.type, &helper.typmod, {});
    helper.collation = get_typcollation(helper.type);
    return get_typtype(helper.type);
  });
  if (kind == TYPTYPE_PSEUDO) {
    throw Error(sqlstate::wrong_object_type,
                concat("a helper field cannot have type ", type_name(helper.type)));
  }
  return helper;
}

Error no_such_column(const std::string& name, const Targets& targets, Oid row_type) {
  std::vector<std::string_view> names;
  for (const Target& column : targets.all) {
    if (!column.name.empty()) names.push_back(column.name);
  }
  Error error(sqlstate::undefined_column,
              concat("column ", in_quotes(name), " of the mapping does not exist in ", type_name(row_type)));
  if (!names.empty()) error.hint = concat("Did you mean ", in_quotes(nearest(name, names)), "? ");
  error.hint += R"(To make it a helper field, give it a "type".)";
  return error;
}

Source read_source(const std::string& text, const StreamSpec& spec) {
  Source source = parse_source(text);
  if (spec.format == Format::Raw && (source.origin == Origin::Record || source.origin == Origin::Rest)) {
    throw Error(sqlstate::invalid_parameter,
                concat("source ", in_quotes(text), " cannot match format \"raw\""))
        .with_hint("A raw message has no fields. Take all of it with @value.");
  }
  if (spec.options.envelope == Envelope::None &&
      (source.origin == Origin::Op || source.origin == Origin::EventSource)) {
    throw Error(sqlstate::invalid_parameter,
                concat("source ", in_quotes(text), R"( needs the option "envelope")"));
  }
  if (source.path.empty()) return source;
  const PathStep::Kind first = source.path.front().kind;
  if (source.origin == Origin::Key && first == PathStep::Kind::Index &&
      (spec.options.key_format == KeyFormat::Csv || spec.options.key_format == KeyFormat::Json)) {
    return source;
  }
  if (source.origin == Origin::Record && spec.format == Format::Csv) {
    if (source.path.size() == 1 && first != PathStep::Kind::Each) return source;
    throw Error(sqlstate::invalid_parameter, concat("source ", in_quotes(text), " cannot match CSV"))
        .with_hint("Take one field, by position as in $[2] or by name as in $.city.");
  }
  if (first == PathStep::Kind::Name) return source;
  throw Error(sqlstate::invalid_parameter,
              concat("source ", in_quotes(text), " must start with a field's name"))
      .with_detail("A path starts at an object. Each element of a message's array is a record of its own.");
}

void apply_entry(const MappingEntry& entry, const StreamSpec& spec, Target& target) {
  target.entry = &entry;
  if (!entry.field_name.empty()) target.field_name = entry.field_name;
  if (target.generated && (entry.source || entry.expr)) {
    throw Error(sqlstate::invalid_parameter, "a generated column cannot be mapped");
  }
  if (entry.unmapped) {
    target.feed = Target::Feed::Nothing;
  } else if (entry.expr) {
    target.feed = Target::Feed::Expression;
  } else if (entry.source) {
    target.feed = Target::Feed::Source;
    target.source = read_source(*entry.source, spec);
  }
}

// A raw message has no fields, so columns match the names of its parts. A table's only column takes the
// value.
void match_raw_parts(Targets& targets) {
  std::vector<Target*> unmatched;
  for (Target& target : targets.all) {
    if (target.feed != Target::Feed::Name) continue;
    target.feed = Target::Feed::Nothing;
    if (target.always_identity) continue;
    if (const std::optional<Origin> origin = find_message_part(target.field_name)) {
      target.feed = Target::Feed::Source;
      target.source.origin = *origin;
    } else {
      unmatched.push_back(&target);
    }
  }
  const auto is_mapped = [](const Target& target) { return target.takes_from_metadata(); };
  if (std::none_of(targets.all.begin(), targets.all.end(), is_mapped) && unmatched.size() == 1) {
    unmatched.front()->feed = Target::Feed::Source;
    unmatched.front()->source.origin = Origin::Value;
  }
  // Leaving the value out has to be meant, and a column that is merely called "timestamp" does not show that.
  const auto settles_it = [](const Target& target) {
    return target.has_source(Origin::Value) || (target.entry != nullptr && target.entry->source);
  };
  if (std::any_of(targets.all.begin(), targets.all.end(), settles_it)) return;
  throw Error(sqlstate::invalid_parameter, R"(no column takes the value of format "raw")")
      .with_hint(R"(Give one the source @value, as in the mapping {"body": "@value"}.)");
}

}  // namespace

std::vector<std::string> Targets::key_names() const {
  std::vector<std::string> names;
  names.reserve(key.size());
  for (const size_t column : key) names.push_back(all[column].field_name);
  return names;
}

Targets resolve_targets(const StreamSpec& spec, Oid row_type, const std::vector<size_t>& key) {
  Targets targets = read_columns(row_type);
  targets.key = key;
  if (spec.options.envelope != Envelope::None) {
    for (Target& column : targets.all) column.always_identity = false;
  }
  std::unordered_map<std::string, size_t> by_name;
  for (size_t i = 0; i < targets.column_count; ++i) {
    if (!targets.all[i].name.empty()) by_name.emplace(targets.all[i].name, i);
  }
  for (const MappingEntry& entry : spec.mapping) {
    try {
      const auto [position, is_new] = by_name.try_emplace(entry.column, targets.all.size());
      if (is_new && !entry.type) throw no_such_column(entry.column, targets, row_type);
      if (is_new) {
        with_search_path(entry.search_path,
                         [&] { targets.all.push_back(make_helper(entry.column, entry.type.value_or(""))); });
      }
      apply_entry(entry, spec, targets.all[position->second]);
    } catch (Error& error) {
      error.column = entry.column;
      throw;
    }
  }
  if (spec.format == Format::Raw) match_raw_parts(targets);
  return targets;
}

}  // namespace kafka_stream
