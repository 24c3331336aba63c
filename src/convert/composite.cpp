#include "convert/literal.h"

#include <algorithm>
#include <vector>

#include "convert/unicode.h"
#include "pg/encoding.h"

extern "C" {
#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/typcache.h"
}

namespace kafka_stream::convert {
namespace {

class CompositeConverter final : public TypeConverter {
 public:
  explicit CompositeConverter(const Target& target)
      : TypeConverter(target),
        descriptor_(pg::call([&] { return lookup_rowtype_tupdesc_copy(target.type, target.typmod); })) {
    for (int i = 0; i < descriptor_->natts; ++i) {
      const FormData_pg_attribute* attribute = TupleDescAttr(descriptor_, i);
      if (attribute->attisdropped) continue;
      Target part = target.part(attribute->atttypid, attribute->atttypmod);
      part.in_composite = true;
      attributes_.push_back({i, converter_for(part)});
      names_.push_back(pg::from_server(NameStr(attribute->attname)));
    }
  }

 private:
  struct Attribute {
    int position;  // Dropped attributes count.
    ConverterPtr converter;
    Value given{};
  };

  Datum to_datum(const Value& value, Arena& arena) override {
    check_depth();
    if (value.kind() == Kind::Record) {
      take_record(value);
    } else if (value.kind() != Kind::String) {
      throw target_.wrong_kind(value);
    } else if (trim(value.text()).starts_with('{')) {
      take_record(parse_embedded_json(value, target_, arena));
    } else {
      take_literal(value, arena);
    }
    return form_tuple(arena);
  }

  void take_record(const Value& record) {
    for (Attribute& attribute : attributes_) attribute.given = {};
    bool matched = record.fields().empty();
    for (const Field& field : record.fields()) {
      const auto name = std::find(names_.begin(), names_.end(), field.name);
      if (name == names_.end()) continue;
      attributes_[name - names_.begin()].given = field.value;
      matched = true;
    }
    if (matched) return;
    throw target_.refuse(sqlstate::invalid_text, record, "none of its fields names an attribute")
        .with_detail(concat("The attributes are ", join(names_, ", "), "."));
  }

  void take_literal(const Value& literal, Arena& arena) {
    LiteralReader reader(literal, target_, arena);
    reader.expect("(");
    for (Attribute& attribute : attributes_) {
      if (&attribute != &attributes_.front()) reader.expect(",");
      attribute.given = reader.take_part(",)");
    }
    reader.expect(")");
    reader.expect_end();
  }

  Datum form_tuple(Arena& arena) {
    auto* values = arena.allocate_array<Datum>(descriptor_->natts);
    auto* nulls = arena.allocate_array<bool>(descriptor_->natts);
    std::fill_n(nulls, descriptor_->natts, true);
    for (size_t i = 0; i < attributes_.size(); ++i) {
      const Attribute& attribute = attributes_[i];
      try {
        const NullableDatum datum = attribute.converter->convert(attribute.given, arena);
        values[attribute.position] = datum.value;
        nulls[attribute.position] = datum.isnull;
      } catch (Error& error) {
        error.message = concat("attribute ", in_quotes(names_[i]), ": ", error.message);
        throw;
      }
    }
    return pg::call([&] { return HeapTupleGetDatum(heap_form_tuple(descriptor_, values, nulls)); });
  }

  TupleDesc descriptor_;
  std::vector<Attribute> attributes_;
  std::vector<std::string> names_;
};

}  // namespace

ConverterPtr make_composite(const Target& target) {
  return std::make_unique<CompositeConverter>(target);
}

}  // namespace kafka_stream::convert
