// Arrays, composites and hstore.
#include "convert/extraction.h"

#include <algorithm>
#include <vector>

#include "convert/target.h"
#include "pg/encoding.h"

extern "C" {
#include "access/htup_details.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"
}

namespace kafka_stream::convert {
namespace {

using Type = ValueShape::Type;

ValueShape collection_of(Type type, ValueShape item) {
  ValueShape shape(type);
  shape.parts.push_back(std::move(item));
  return shape;
}

class ArrayExtractor final : public Extractor {
 public:
  ArrayExtractor(const ExtractedType& type, Oid element_type)
      : Extractor(ValueShape()),
        element_type_(element_type),
        element_(make_extractor({element_type, type.typmod, 0, type.notation})),
        declared_dimensions_(type.notation == Notation::Avro ? std::clamp(type.dimensions, 1, MAXDIM) : 0) {
    pg::call([&] { get_typlenbyvalalign(element_type, &length_, &by_value_, &alignment_); });
    shape_ = collection_of(Type::Array, element_->shape());
    for (int i = 1; i < declared_dimensions_; ++i) {
      shape_.is_nullable = false;
      shape_ = collection_of(Type::Array, shape_);
    }
  }

  Value extract(Datum datum, Arena& arena) override {
    check_depth();
    Datum* values = nullptr;
    bool* nulls = nullptr;
    int count = 0;
    const ArrayType* array = pg::call([&] {
      ArrayType* whole = DatumGetArrayTypeP(datum);
      deconstruct_array(whole, element_type_, length_, by_value_, alignment_, &values, &nulls, &count);
      return whole;
    });
    if (count == 0) return Value::array({});
    check_dimensions(array);
    auto* items = arena.allocate_array<Value>(count);
    for (int i = 0; i < count; ++i) {
      pg::check_for_interrupts();
      std::construct_at(items + i, nulls[i] ? Value() : element_->extract(values[i], arena));
    }
    for (int dimension = ARR_NDIM(array) - 1; dimension > 0; --dimension) {
      const size_t size = ARR_DIMS(array)[dimension];
      count /= static_cast<int>(size);
      auto* groups = arena.allocate_array<Value>(count);
      for (int i = 0; i < count; ++i) std::construct_at(groups + i, Value::array({items + i * size, size}));
      items = groups;
    }
    return Value::array({items, static_cast<size_t>(count)});
  }

 private:
  void check_dimensions(const ArrayType* array) const {
    const int dimensions = ARR_NDIM(array);
    if (std::any_of(ARR_LBOUND(array), ARR_LBOUND(array) + dimensions,
                    [](int bound) { return bound != 1; })) {
      throw Error(sqlstate::data_exception, "cannot write an array whose subscripts do not start at 1")
          .with_hint("A slice, such as items[:], has the same elements and starts at 1.");
    }
    const Type element = element_->shape().type;
    if (dimensions > 1 && (element == Type::Json || element == Type::Array)) {
      throw Error(sqlstate::data_exception,
                  "cannot write an array of documents or arrays in several dimensions")
          .with_detail("A reader could not tell a dimension from an element.");
    }
    if (declared_dimensions_ != 0 && dimensions != declared_dimensions_) {
      throw Error(sqlstate::data_exception, concat("the array's number of dimensions is ", dimensions,
                                                   ", and its Avro schema has ", declared_dimensions_))
          .with_hint("Declare the column with a pair of brackets for each dimension, as in integer[][].");
    }
  }

  Oid element_type_;
  ExtractorPtr element_;
  int declared_dimensions_;  // 0 if any number will do.
  int16 length_ = 0;
  bool by_value_ = false;
  char alignment_ = 0;
};

class CompositeExtractor final : public Extractor {
 public:
  explicit CompositeExtractor(const ExtractedType& type)
      : Extractor(ValueShape(Type::Record)),
        descriptor_(pg::call([&] { return lookup_rowtype_tupdesc_copy(type.type, type.typmod); })) {
    shape_.name = name_of_type(type.type);
    for (int i = 0; i < descriptor_->natts; ++i) {
      const FormData_pg_attribute* attribute = TupleDescAttr(descriptor_, i);
      if (attribute->attisdropped) continue;
      attributes_.emplace_back(
          i, make_extractor({attribute->atttypid, attribute->atttypmod, attribute->attndims, type.notation}));
      shape_.labels.push_back(pg::from_server(NameStr(attribute->attname)));
      shape_.parts.push_back(attributes_.back().second->shape());
    }
  }

  Value extract(Datum datum, Arena& arena) override {
    check_depth();
    auto* values = arena.allocate_array<Datum>(descriptor_->natts);
    auto* nulls = arena.allocate_array<bool>(descriptor_->natts);
    pg::call([&] {
      HeapTupleData tuple{};
      tuple.t_data = DatumGetHeapTupleHeader(datum);
      tuple.t_len = HeapTupleHeaderGetDatumLength(tuple.t_data);
      heap_deform_tuple(&tuple, descriptor_, values, nulls);
    });
    auto* fields = arena.allocate_array<Field>(attributes_.size());
    for (size_t i = 0; i < attributes_.size(); ++i) {
      const auto& [position, extractor] = attributes_[i];
      const Value value = nulls[position] ? Value() : extractor->extract(values[position], arena);
      std::construct_at(fields + i, Field{shape_.labels[i], value});
    }
    return Value::record({fields, attributes_.size()});
  }

 private:
  TupleDesc descriptor_;
  std::vector<std::pair<int, ExtractorPtr>> attributes_;  // By their positions, where dropped ones count.
};

// The next key or value of hstore's output, "a"=>"1", "b"=>NULL, and what separates it from the one after.
Value take_hstore_part(std::string_view& rest, char*& unquoted) {
  Value part;
  size_t end = sizeof("NULL") - 1;
  if (rest.starts_with('"')) {
    const char* start = unquoted;
    for (end = 1; rest.at(end) != '"'; ++end) *unquoted++ = rest.at(rest[end] == '\\' ? ++end : end);
    ++end;
    part = Value::string({start, unquoted});
  }
  rest.remove_prefix(std::min(end + 2, rest.size()));
  return part;
}

}  // namespace

ExtractorPtr make_array_extractor(const ExtractedType& type, Oid element_type) {
  return std::make_unique<ArrayExtractor>(type, element_type);
}

ExtractorPtr make_composite_extractor(const ExtractedType& type) {
  return std::make_unique<CompositeExtractor>(type);
}

ExtractorPtr make_hstore_extractor(Oid type) {
  return extractor_of(collection_of(Type::Map, ValueShape()),
                      [output = OutputFunction(type)](Datum datum, Arena& arena) mutable {
                        std::string_view rest = output.spell(datum, arena);
                        char* unquoted = arena.allocate(rest.size());
                        std::vector<Field> pairs;
                        while (!rest.empty()) {
                          const std::string_view key = take_hstore_part(rest, unquoted).text();
                          pairs.push_back({key, take_hstore_part(rest, unquoted)});
                        }
                        return Value::record(arena.copy(std::span<const Field>(pairs)));
                      });
}

}  // namespace kafka_stream::convert
