#pragma once

#include "convert/extractor.h"

#include "pg/guard.h"

// What the extractors share. Nothing outside this directory needs it.
namespace kafka_stream::convert {

using ExtractorPtr = std::unique_ptr<Extractor>;

// `extract` takes a Datum and an Arena.
template <typename Function>
ExtractorPtr extractor_of(ValueShape shape, Function extract) {
  class Simple final : public Extractor {
   public:
    Simple(ValueShape shape, Function function)
        : Extractor(std::move(shape)), function_(std::move(function)) {}
    Value extract(Datum datum, Arena& arena) override { return function_(datum, arena); }

   private:
    Function function_;
  };
  return std::make_unique<Simple>(std::move(shape), std::move(extract));
}

// A type's output function, under fixed settings.
class OutputFunction {
 public:
  explicit OutputFunction(Oid type);

  // In UTF-8.
  std::string_view spell(Datum datum, Arena& arena);

 private:
  FmgrInfo* function_;
};

// From the database's encoding.
std::string_view utf8_of(std::string_view text, Arena& arena);

ExtractorPtr make_time_extractor(const ExtractedType& type);
ExtractorPtr make_array_extractor(const ExtractedType& type, Oid element_type);
ExtractorPtr make_composite_extractor(const ExtractedType& type);
ExtractorPtr make_hstore_extractor(Oid type);

std::string name_of_type(Oid type);
bool is_hstore(Oid type);

}  // namespace kafka_stream::convert
