// The types that only their own input function can read: enums, addresses, geometry, extensions' types.
#include "convert/input_function.h"

#include <arpa/inet.h>

#include <array>
#include <map>

#include "convert/extraction.h"
#include "convert/geometry.h"
#include "convert/unicode.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
}

namespace kafka_stream::convert {
namespace {

// The text of an IP address that is stored as an int, or as 16 bytes in network order; else empty.
std::string spell_address(const Value& value) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (value.storage() == Storage::Int32) {
    const uint32_t address = htonl(parse_integer<int32_t>(value.text()).value_or(0));
    inet_ntop(AF_INET, &address, text.data(), text.size());
  } else if ((value.storage() == Storage::Fixed || value.storage() == Storage::UnsignedFixed) &&
             value.text().size() == sizeof(in6_addr)) {
    inet_ntop(AF_INET6, value.text().data(), text.data(), text.size());
  }
  return text.data();
}

class OtherConverter final : public TypeConverter {
 public:
  explicit OtherConverter(const Target& target) : TypeConverter(target) {
    bool preferred = false;
    pg::call([&] { get_type_category_preferred(target.type, &category_, &preferred); });
  }

  // An array of vectors.
  bool takes_whole(const Value& array) const override {
    return category_ == TYPCATEGORY_USER && takes_json() && !array.items().empty() &&
           array.items().front().kind() == Kind::Number;
  }

 private:
  Datum to_datum(const Value& value, Arena& arena) override {
    if (category_ == TYPCATEGORY_NETWORK) {
      const std::string address = spell_address(value);
      if (!address.empty()) return input_.read(address, value, arena);
    }
    if (const auto geometry = spell_geometry(value, target_, arena))
      return input_.read(*geometry, value, arena);
    if (!takes(value)) throw target_.wrong_kind(value);
    if (category_ == TYPCATEGORY_BITSTRING && value.kind() == Kind::Boolean) {
      return input_.read(value.truth() ? "1" : "0", value, arena);
    }
    const bool trims = category_ == TYPCATEGORY_NETWORK || category_ == TYPCATEGORY_BITSTRING;
    const std::string_view text = server_spelling(value, target_, arena);
    return input_.read(trims ? trim(text) : text, value, arena);
  }

  // No built-in type here knows JSON, but xml, tsvector and others would take it for their own syntax.
  bool takes_json() const { return target_.type >= FirstNormalObjectId && category_ != TYPCATEGORY_ENUM; }

  bool takes(const Value& value) const {
    switch (value.kind()) {
      case Kind::Array:
      case Kind::Record: return takes_json();
      case Kind::Bytes: return category_ != TYPCATEGORY_BITSTRING && category_ != TYPCATEGORY_NETWORK;
      // 10 would become the bits of two, or the network 10.0.0.0/8.
      case Kind::Number:
        return category_ == TYPCATEGORY_BITSTRING ? value.text().size() == 1
                                                  : category_ != TYPCATEGORY_NETWORK;
      default: return true;
    }
  }

  InputFunction input_{target_};
  char category_ = TYPCATEGORY_INVALID;
};

class HstoreConverter final : public TypeConverter {
  using TypeConverter::TypeConverter;

  Datum to_datum(const Value& value, Arena& arena) override {
    if (value.kind() == Kind::Record) return from_record(value, arena);
    if (value.kind() != Kind::String) throw target_.wrong_kind(value);
    if (trim(value.text()).starts_with('{'))
      return from_record(parse_embedded_json(value, target_, arena), arena);
    return input_.read(server_text(value.text(), target_, arena), value, arena);
  }

  Datum from_record(const Value& record, Arena& arena) {
    // Of a repeated key hstore keeps any one value, where jsonb keeps the last.
    std::map<std::string_view, const Value*> pairs;
    for (const Field& field : record.fields()) {
      pg::check_for_interrupts();
      pairs[server_text(field.name, target_, arena)] = &field.value;
    }
    std::string literal;
    for (const auto& [key, value] : pairs) {
      pg::check_for_interrupts();
      if (!literal.empty()) literal += ',';
      append_quoted(key, literal);
      literal += "=>";
      if (value->is_null()) {
        literal += "NULL";
      } else {
        append_quoted(server_spelling(*value, target_, arena), literal);
      }
    }
    return input_.read(literal, record, arena);
  }

  static void append_quoted(std::string_view text, std::string& literal) {
    literal += '"';
    for (const char byte : text) {
      if (byte == '"' || byte == '\\') literal += '\\';
      literal += byte;
    }
    literal += '"';
  }

  InputFunction input_{target_};
};

}  // namespace

// The extension may be in any schema and its type renamed, so the input function is what identifies it.
bool is_hstore(Oid type) {
  const char* name = pg::call([&] {
    Oid function = InvalidOid;
    Oid parameter = InvalidOid;
    getTypeInputInfo(type, &function, &parameter);
    return get_func_name(function);
  });
  return name != nullptr && std::string_view(name) == "hstore_in";
}

ConverterPtr make_other(const Target& target) {
  if (is_hstore(target.type)) return std::make_unique<HstoreConverter>(target);
  return std::make_unique<OtherConverter>(target);
}

}  // namespace kafka_stream::convert
