// Ranges and multiranges, from their literals.
#include "convert/literal.h"

#include <vector>

extern "C" {
#include "utils/lsyscache.h"
#include "utils/multirangetypes.h"
#include "utils/rangetypes.h"
}

namespace kafka_stream::convert {
namespace {

class RangeConverter final : public TypeConverter {
 public:
  RangeConverter(const Target& target, Oid range_type)
      : TypeConverter(target),
        is_multirange_(range_type != target.type),
        range_(pg::call([&] { return lookup_type_cache(range_type, TYPECACHE_RANGE_INFO); })),
        bound_(converter_for(target.part(range_->rngelemtype->type_id, target.typmod))) {}

 private:
  Datum to_datum(const Value& value, Arena& arena) override {
    // The array [1, 5] does not say whether 5 is in.
    if (value.kind() != Kind::String) throw target_.wrong_kind(value);
    check_depth();
    LiteralReader reader(value, target_, arena);
    const Datum datum = is_multirange_ ? take_multirange(reader, value, arena)
                                       : PointerGetDatum(take_range(reader, value, arena));
    reader.expect_end();
    return datum;
  }

  Datum take_multirange(LiteralReader& reader, const Value& value, Arena& arena) {
    std::vector<RangeType*> ranges;
    reader.expect("{");
    while (!reader.take("}")) {
      pg::check_for_interrupts();
      if (!ranges.empty()) reader.expect(",");
      ranges.push_back(take_range(reader, value, arena));
    }
    const auto count = static_cast<int32>(ranges.size());
    return PointerGetDatum(
        call_about(value, [&] { return ::make_multirange(target_.type, range_, count, ranges.data()); }));
  }

  RangeType* take_range(LiteralReader& reader, const Value& value, Arena& arena) {
    if (reader.take("empty")) return pg::call([&] { return make_empty_range(range_); });
    RangeBound lower{};
    RangeBound upper{};
    lower.lower = true;
    lower.inclusive = !reader.take("(");
    if (lower.inclusive) reader.expect("[");
    take_bound(reader, lower, arena);
    reader.expect(",");
    take_bound(reader, upper, arena);
    upper.inclusive = reader.take("]");
    if (!upper.inclusive) reader.expect(")");
    return call_about(value, [&] {
#if PG_VERSION_NUM >= 160000
      return ::make_range(range_, &lower, &upper, false, nullptr);
#else
      return ::make_range(range_, &lower, &upper, false);
#endif
    });
  }

  void take_bound(LiteralReader& reader, RangeBound& bound, Arena& arena) {
    const Value text = reader.take_part(",)]");
    bound.infinite = text.is_null();
    if (!bound.infinite) bound.val = bound_->convert(text, arena).value;
  }

  bool is_multirange_;
  TypeCacheEntry* range_;
  ConverterPtr bound_;
};

}  // namespace

ConverterPtr make_range(const Target& target) {
  return std::make_unique<RangeConverter>(target, target.type);
}

ConverterPtr make_multirange(const Target& target) {
  return std::make_unique<RangeConverter>(target,
                                          pg::call([&] { return get_multirange_range(target.type); }));
}

}  // namespace kafka_stream::convert
