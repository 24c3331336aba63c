#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/stream_spec.h"
#include "format/declared_type.h"
#include "mapping/source.h"

namespace kafka_stream {

struct InferredColumn {
  std::string name;  // Fit for the database, and not yet quoted.
  std::string type;  // As SQL, to be read with pg_catalog first in the search path.
  std::string source;
  Path path;
  TimeUnit unit = TimeUnit::None;
  std::optional<std::string> example;  // Fit for the database.

  MappingEntry entry() const;
};

struct ColumnsWanted {
  std::vector<std::string> taken_names;
  // Asked of each field that would become a column, or hold some. One that is mapped is left out with all
  // that it holds. A CSV field is asked about both by its name and by its position.
  std::function<bool(const Path&)> is_mapped;
  // Leaves out the fields that no record had, and those that were always null unless a schema gives their
  // type.
  bool needs_evidence = false;
  // Beyond this, or beyond what fits in a row, the rarest fields are left out.
  size_t most_columns = 1500;
};

struct InferredColumns {
  std::vector<InferredColumn> columns;
  bool is_partial = false;  // There were too many fields, or ever new ones.
};

struct FieldProfile;

// Works out columns for records. It keeps no pointer into them.
class Inference {
 public:
  // `spec` must outlive this.
  explicit Inference(const StreamSpec& spec);
  ~Inference();

  // Under an envelope, the record is the row and not the event. MessageSchemas finds `schema`, which must
  // outlive this.
  void add(const Value& record, const DeclaredType* schema = nullptr);
  void declare(const DeclaredType& schema);

  // In the order in which the fields first came.
  InferredColumns columns(const ColumnsWanted& wanted = {}) const;
  // The column that takes all of what a path leads to. It is text if nothing is known of that.
  InferredColumn column_at(const Path& path, const std::string& name) const;

 private:
  const StreamSpec& spec_;
  std::unique_ptr<FieldProfile> root_;
  std::set<const DeclaredType*> declared_;
};

// As a mapping spells it.
std::string spell_source(const Path& path);

}  // namespace kafka_stream
