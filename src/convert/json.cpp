// json and jsonb.
#include "convert/unicode.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/time_text.h"
#include "convert/number_reader.h"
#include "convert/numeric.h"

extern "C" {
#include "utils/jsonb.h"
}

namespace kafka_stream::convert {
namespace {

class JsonConverter final : public TypeConverter {
  using TypeConverter::TypeConverter;

  bool takes_whole(const Value& /*array*/) const override { return true; }

  Datum to_datum(const Value& value, Arena& arena) override {
    if (value.logical() != Logical::Untyped)
      return copy_to_varlena(server_json(value, target_, arena), arena);
    // Text keeps its layout, as in COPY, unless an escape in it has to be repaired.
    const Value parsed = parse_embedded_json(value, target_, arena);
    return copy_to_varlena(has_valid_text(parsed) ? server_text(value.text(), target_, arena)
                                                  : server_json(parsed, target_, arena),
                           arena);
  }
};

// Writes the layout that utils/jsonb.h describes, byte for byte as jsonb_in would.
class JsonbConverter final : public TypeConverter {
  using TypeConverter::TypeConverter;

  bool takes_whole(const Value& /*array*/) const override { return true; }

  Datum to_datum(const Value& value, Arena& arena) override {
    const Value root =
        value.logical() == Logical::Untyped ? parse_embedded_json(value, target_, arena) : value;
    out_.clear();
    members_.clear();
    if (root.kind() == Kind::Array || root.kind() == Kind::Record) {
      write(root, arena);
    } else {
      write_array({&root, 1}, JB_FARRAY | JB_FSCALAR, arena);
    }
    return copy_to_varlena(out_, arena);
  }

  // The entries of a container whose children are being written.
  struct Entries {
    size_t first;
    size_t data;
    size_t done = 0;
    size_t end_of_previous = data;
  };

  void align() { out_.resize(INTALIGN(out_.size())); }

  Entries open_container(uint32 header, size_t entries) {
    check_depth();
    align();
    out_.append(reinterpret_cast<const char*>(&header), sizeof header);
    const size_t first = out_.size();
    out_.resize(first + entries * sizeof(JEntry));
    return {first, out_.size()};
  }

  // Describes the child that has just been written.
  void add_entry(Entries& entries, JEntry type) {
    if (out_.size() > JENTRY_OFFLENMASK) {
      throw Error(sqlstate::limit_exceeded,
                  concat("a jsonb value may have at most ", JENTRY_OFFLENMASK, " bytes"));
    }
    const bool holds_offset = entries.done % JB_OFFSET_STRIDE == 0;
    if (holds_offset) pg::check_for_interrupts();
    const size_t size = out_.size() - (holds_offset ? entries.data : entries.end_of_previous);
    const JEntry entry = type | static_cast<JEntry>(size) | (holds_offset ? JENTRY_HAS_OFF : 0);
    std::memcpy(&out_[entries.first + entries.done++ * sizeof entry], &entry, sizeof entry);
    entries.end_of_previous = out_.size();
  }

  JEntry write(const Value& value, Arena& arena) {
    switch (value.kind()) {
      case Kind::Null: return JENTRY_ISNULL;
      case Kind::Boolean: return value.truth() ? JENTRY_ISBOOL_TRUE : JENTRY_ISBOOL_FALSE;
      case Kind::Number: return write_number(value);
      case Kind::String: out_ += server_text(value.text(), target_, arena); return JENTRY_ISSTRING;
      case Kind::Bytes: {
        const std::string_view quoted = server_json(value, target_, arena);
        out_ += quoted.substr(1, quoted.size() - 2);
        return JENTRY_ISSTRING;
      }
      case Kind::Array: write_array(value.items(), JB_FARRAY, arena); break;
      case Kind::Record: write_object(value.fields(), arena); break;
    }
    return JENTRY_ISCONTAINER;
  }

  JEntry write_number(const Value& value) {
    if (const std::optional<std::string> time = spell_time(value)) {
      out_ += *time;
      return JENTRY_ISSTRING;
    }
    scratch_.reset();
    const Decimal number = read_number(value, target_, scratch_);
    const std::optional<std::string_view> encoded = encode_numeric(number, -1, scratch_);
    if (!encoded || number.form != Decimal::Form::Finite) throw target_.out_of_range(value);
    align();
    out_ += *encoded;
    return JENTRY_ISNUMERIC;
  }

  void write_array(std::span<const Value> items, uint32 flags, Arena& arena) {
    Entries entries = open_container(flags | static_cast<uint32>(items.size()), items.size());
    for (const Value& item : items) add_entry(entries, write(item, arena));
  }

  void write_object(std::span<const Field> fields, Arena& arena) {
    const size_t first = members_.size();
    for (const Field& field : fields)
      members_.push_back({server_text(field.name, target_, arena), &field.value});
    // Shorter keys come first. Of equal ones the last in the message does, and is the one that stays.
    const auto begin = members_.begin() + static_cast<ptrdiff_t>(first);
    std::sort(begin, members_.end(), [](const Member& left, const Member& right) {
      pg::check_for_interrupts();
      if (left.key.size() != right.key.size()) return left.key.size() < right.key.size();
      const int order = left.key.compare(right.key);
      return order != 0 ? order < 0 : left.value > right.value;
    });
    const auto same_key = [](const Member& left, const Member& right) { return left.key == right.key; };
    members_.erase(std::unique(begin, members_.end(), same_key), members_.end());

    const size_t end = members_.size();
    Entries entries = open_container(JB_FOBJECT | static_cast<uint32>(end - first), 2 * (end - first));
    for (size_t i = first; i < end; ++i) {
      out_ += members_[i].key;
      add_entry(entries, JENTRY_ISSTRING);
    }
    for (size_t i = first; i < end; ++i) add_entry(entries, write(*members_[i].value, arena));
    members_.resize(first);
  }

  struct Member {
    std::string_view key;
    const Value* value;
  };

  std::string out_;
  std::vector<Member> members_;  // Of every object that is open, the outermost first.
  Arena scratch_;
};

}  // namespace

ConverterPtr make_json(const Target& target) {
  return std::make_unique<JsonConverter>(target);
}

ConverterPtr make_jsonb(const Target& target) {
  return std::make_unique<JsonbConverter>(target);
}

}  // namespace kafka_stream::convert
