#include "convert/literal.h"

#include <algorithm>
#include <vector>

#include "convert/unicode.h"
#include "mapping/field_matcher.h"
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
        descriptor_(pg::call([&] { return lookup_rowtype_tupdesc_copy(target.type, target.typmod); })),
        values_(descriptor_->natts),
        nulls_(std::make_unique<bool[]>(descriptor_->natts)) {
    std::fill_n(nulls_.get(), descriptor_->natts, true);
    for (int i = 0; i < descriptor_->natts; ++i) {
      const FormData_pg_attribute* attribute = TupleDescAttr(descriptor_, i);
      if (attribute->attisdropped) continue;
      Target part = target.part(attribute->atttypid, attribute->atttypmod);
      part.in_composite = true;
      names_.push_back(pg::from_server(NameStr(attribute->attname)));
      attributes_.push_back({i, matcher_.want_column(names_.back()), converter_for(part)});
    }
  }

 private:
  struct Attribute {
    int position;  // Dropped attributes count.
    uint32_t slot;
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
    const std::span<const Field> fields = record.fields();
    matcher_.match(fields);
    bool matched = fields.empty();
    for (Attribute& attribute : attributes_) {
      const FieldMatcher::Match& match = matcher_[attribute.slot];
      if (match.rival != FieldMatcher::none) {
        throw target_.refuse(sqlstate::data_exception, record,
                             concat("its fields ", in_quotes(fields[match.field].name), " and ",
                                    in_quotes(fields[match.rival].name), " fit the same attribute"));
      }
      attribute.given = match.field == FieldMatcher::none ? Value() : fields[match.field].value;
      matched = matched || match.field != FieldMatcher::none;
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
    for (size_t i = 0; i < attributes_.size(); ++i) {
      const Attribute& attribute = attributes_[i];
      try {
        const NullableDatum datum = attribute.converter->convert(attribute.given, arena);
        values_[attribute.position] = datum.value;
        nulls_[attribute.position] = datum.isnull;
      } catch (Error& error) {
        error.message = concat("attribute ", in_quotes(names_[i]), ": ", error.message);
        throw;
      }
    }
    return pg::call(
        [&] { return HeapTupleGetDatum(heap_form_tuple(descriptor_, values_.data(), nulls_.get())); });
  }

  TupleDesc descriptor_;
  std::vector<Datum> values_;
  std::unique_ptr<bool[]> nulls_;
  std::vector<Attribute> attributes_;
  std::vector<std::string> names_;
  FieldMatcher matcher_;
};

}  // namespace

ConverterPtr make_composite(const Target& target) {
  return std::make_unique<CompositeConverter>(target);
}

}  // namespace kafka_stream::convert
