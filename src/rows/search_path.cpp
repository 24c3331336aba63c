#include "rows/search_path.h"

#include "pg/encoding.h"
#include "pg/transaction.h"

extern "C" {
#include "catalog/namespace.h"
}

namespace kafka_stream {

std::string current_search_path() {
  const std::string path = pg::from_server(namespace_search_path);
  return path.empty() ? R"("")" : path;
}

void with_search_path(const std::string& path, const std::function<void()>& work) {
  if (path.empty() || path == namespace_search_path) return work();
  pg::with_settings({{"search_path", path}}, work);
}

}  // namespace kafka_stream
