#include "convert/input_function.h"

#include <algorithm>
#include <array>

#include "convert/expansion.h"
#include "convert/unicode.h"
#include "pg/encoding.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
}

namespace kafka_stream::convert {
namespace {

// An array's elements in storage order, as they are converted.
struct Elements {
  explicit Elements(const Arena& arena) : expansion(arena) {}

  Expansion expansion;
  int dimensions = 0;
  std::array<int, MAXDIM> sizes{};
  std::array<int, MAXDIM> lower_bounds{};
  Datum* values = nullptr;
  bool* nulls = nullptr;
  size_t count = 0;

  void reserve(size_t total, Arena& arena) {
    values = arena.allocate_array<Datum>(total);
    nulls = arena.allocate_array<bool>(total);
  }
};

class ArrayConverter final : public TypeConverter {
 public:
  ArrayConverter(const Target& target, Oid element_type)
      : TypeConverter(target),
        element_type_(element_type),
        element_(converter_for(target.part(element_type, target.typmod))) {
    Oid ignored = InvalidOid;
    pg::call([&] {
      get_type_io_data(element_type, IOFunc_input, &length_, &by_value_, &alignment_, &delimiter_, &ignored,
                       &ignored);
    });
  }

  // As the base of a domain that is itself an element.
  bool takes_whole(const Value& /*array*/) const override { return true; }

 private:
  Datum to_datum(const Value& value, Arena& arena) override {
    check_depth();
    if (value.kind() == Kind::Array) return from_items(value, arena);
    if (value.kind() == Kind::String) {
      const std::string_view text = trim(value.text());
      if (text.ends_with('}')) return from_literal(value, arena);
      if (text.starts_with('[')) return from_items(parse_embedded_json(value, target_, arena), arena);
    }
    throw target_.refuse(sqlstate::invalid_text, value, "it is not an array");
  }

  bool is_dimension(const Value& value) const {
    return value.kind() == Kind::Array && !element_->takes_whole(value);
  }

  Datum from_items(const Value& array, Arena& arena) {
    Elements elements(arena);
    for (const Value* level = &array;; level = &level->items().front()) {
      if (elements.dimensions == MAXDIM) {
        throw target_.refuse(sqlstate::limit_exceeded, array, concat("it has over ", MAXDIM, " dimensions"));
      }
      elements.sizes[elements.dimensions] = static_cast<int>(level->items().size());
      elements.lower_bounds[elements.dimensions++] = 1;
      if (level->items().empty() || !is_dimension(level->items().front())) break;
    }
    // Until the shape is checked, the product of the sizes may be far more than the message holds.
    if (!has_shape(array, elements, 0)) {
      throw target_.refuse(sqlstate::invalid_text, array, "its nested arrays are not all of one size")
          .with_hint("A jsonb column takes arrays of any shape.");
    }
    size_t total = 1;
    for (int i = 0; i < elements.dimensions; ++i) total *= elements.sizes[i];
    elements.reserve(total, arena);
    add_items(array, elements.dimensions, elements, arena);
    return assemble(elements);
  }

  bool has_shape(const Value& array, const Elements& shape, int dimension) const {
    if (array.items().size() != static_cast<size_t>(shape.sizes[dimension])) return false;
    const bool is_last = dimension + 1 == shape.dimensions;
    for (const Value& item : array.items()) {
      if (is_last ? is_dimension(item) : !is_dimension(item) || !has_shape(item, shape, dimension + 1))
        return false;
    }
    return true;
  }

  void add_items(const Value& array, int levels, Elements& elements, Arena& arena) {
    for (const Value& item : array.items()) {
      if (levels > 1) {
        add_items(item, levels - 1, elements, arena);
      } else {
        add(item, elements, arena);
      }
    }
  }

  void add(const Value& item, Elements& elements, Arena& arena) {
    pg::check_for_interrupts();
    const NullableDatum datum = element_->convert(item, arena);
    elements.values[elements.count] = datum.value;
    elements.nulls[elements.count++] = datum.isnull;
    elements.expansion.check();
  }

  // The server only splits the literal, as an array of text, so that our rules read the elements.
  Datum from_literal(const Value& value, Arena& arena) {
    const std::string_view literal = server_text(value.text(), target_, arena);
    // Geometric types, whose values hold commas, split on another character.
    if (delimiter_ != ',') return own_input_.read(literal, value, arena);
    auto* texts = reinterpret_cast<ArrayType*>(DatumGetPointer(text_input_.read(literal, value, arena)));
    Elements elements(arena);
    elements.dimensions = ARR_NDIM(texts);
    std::copy_n(ARR_DIMS(texts), elements.dimensions, elements.sizes.begin());
    std::copy_n(ARR_LBOUND(texts), elements.dimensions, elements.lower_bounds.begin());
    int total = 0;
    // Each text is replaced by its converted value.
    pg::call([&] {
      deconstruct_array(texts, TEXTOID, -1, false, TYPALIGN_INT, &elements.values, &elements.nulls, &total);
    });
    for (int i = 0; i < total; ++i) {
      add(elements.nulls[i] ? Value() : to_value(DatumGetPointer(elements.values[i]), arena), elements,
          arena);
    }
    return assemble(elements);
  }

  static Value to_value(const char* varlena, Arena& arena) {
    const std::string_view text(VARDATA_ANY(varlena), VARSIZE_ANY_EXHDR(varlena));
    return Value::untyped(pg::server_is_utf8() ? text : arena.copy(pg::from_server(text)));
  }

  Datum assemble(Elements& elements) const {
    return PointerGetDatum(pg::call([&] {
      return construct_md_array(elements.values, elements.nulls, elements.dimensions, elements.sizes.data(),
                                elements.lower_bounds.data(), element_type_, length_, by_value_, alignment_);
    }));
  }

  Oid element_type_;
  ConverterPtr element_;
  int16 length_ = 0;
  bool by_value_ = false;
  char alignment_ = 0;
  char delimiter_ = 0;
  InputFunction own_input_{target_};
  InputFunction text_input_{TEXTARRAYOID, -1};
};

}  // namespace

ConverterPtr make_array(const Target& target, Oid element_type) {
  return std::make_unique<ArrayConverter>(target, element_type);
}

}  // namespace kafka_stream::convert
