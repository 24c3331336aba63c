#include "convert/converter.h"

#include "convert/target.h"

extern "C" {
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"
}

namespace kafka_stream {
namespace convert {
namespace {

class DomainConverter final : public Converter {
 public:
  DomainConverter(Oid domain, ConverterPtr base) : domain_(domain), base_(std::move(base)) {}

  NullableDatum convert(const Value& value, Arena& arena) override {
    const NullableDatum datum = base_->convert(value, arena);
    call_about(value, [&] { domain_check(datum.value, datum.isnull, domain_, &checks_, context_); });
    return datum;
  }

  bool takes_whole(const Value& array) const override { return base_->takes_whole(array); }

 private:
  Oid domain_;
  ConverterPtr base_;
  void* checks_ = nullptr;
  MemoryContext context_ = CurrentMemoryContext;
};

// The user has not chosen the type, and may not think of changing it.
class InferredConverter final : public Converter {
 public:
  InferredConverter(ConverterPtr base, bool is_array) : base_(std::move(base)), is_array_(is_array) {}

  NullableDatum convert(const Value& value, Arena& arena) override {
    try {
      return base_->convert(value, arena);
    } catch (Error& error) {
      const bool is_nested = is_array_ || value.kind() == Kind::Array || value.kind() == Kind::Record;
      if (const size_t type = error.hint.find("... TYPE "); type != std::string::npos) {
        // An element's converter names the element's type.
        if (is_array_) error.hint.insert(error.hint.find('.', type + sizeof("...")), "[]");
      } else if (error.sqlstate.starts_with("22")) {
        error.hint += concat(error.hint.empty() ? "" : " ",
                             retype_hint(is_nested ? "jsonb USING to_jsonb(...)" : "text"));
      }
      throw;
    }
  }

 private:
  ConverterPtr base_;
  bool is_array_;
};

ConverterPtr make_domain(const Target& target) {
  int32 typmod = target.typmod;
  const Oid base_type = pg::call([&] { return getBaseTypeAndTypmod(target.type, &typmod); });
  ConverterPtr base = converter_for(target.part(base_type, typmod));
  if (!pg::call([&] { return DomainHasConstraints(target.type); })) return base;
  return std::make_unique<DomainConverter>(target.type, std::move(base));
}

ConverterPtr make_from_catalog(const Target& target) {
  check_depth();
  switch (pg::call([&] { return get_typtype(target.type); })) {
    case TYPTYPE_DOMAIN: return make_domain(target);
    case TYPTYPE_COMPOSITE: return make_composite(target);
    case TYPTYPE_RANGE: return make_range(target);
    case TYPTYPE_MULTIRANGE: return make_multirange(target);
    default: break;
  }
  // int2vector and oidvector have an element type too, but a syntax and a layout of their own.
  const Oid element = pg::call([&] { return get_element_type(target.type); });
  if (OidIsValid(element) && pg::call([&] { return get_array_type(element); }) == target.type) {
    return make_array(target, element);
  }
  return make_other(target);
}

}  // namespace

ConverterPtr converter_for(const Target& target) {
  switch (target.type) {
    case BOOLOID: return make_boolean(target);
    case INT2OID:
    case INT4OID:
    case INT8OID:
    // The input functions of these four wrap around, and some read any text as 0.
    case OIDOID:
    case XIDOID:
    case CIDOID:
    case XID8OID: return make_integer(target);
    case FLOAT4OID:
    case FLOAT8OID: return make_float(target);
    case NUMERICOID: return make_numeric(target);
    case MONEYOID: return make_money(target);
    case TEXTOID:
    case VARCHAROID:
    case BPCHAROID: return make_text(target);
    case NAMEOID:
    case CHAROID: return make_name(target);
    case BYTEAOID: return make_bytea(target);
    case UUIDOID: return make_uuid(target);
    case TIMESTAMPTZOID:
    case TIMESTAMPOID:
    case DATEOID: return make_timestamp(target);
    case TIMEOID:
    case TIMETZOID: return make_time(target);
    case INTERVALOID: return make_interval(target);
    case JSONOID: return make_json(target);
    case JSONBOID: return make_jsonb(target);
    default: return make_from_catalog(target);
  }
}

}  // namespace convert

std::unique_ptr<Converter> make_converter(Oid type, int32 typmod, ColumnRules& rules,
                                          const Options& options) {
  auto converter = convert::converter_for({type, typmod, rules, options});
  if (!rules.type_inferred || type == TEXTOID || type == JSONBOID) return converter;
  const bool is_array = pg::call([&] { return type_is_array(type); });
  return std::make_unique<convert::InferredConverter>(std::move(converter), is_array);
}

}  // namespace kafka_stream
