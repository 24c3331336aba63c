#pragma once

#include <string>
#include <string_view>

namespace kafka_stream::kafka {

// Content for a library that reads only files. It is on no disk, and goes with this object or the process.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content);
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  std::string path() const;

 private:
  int fd_;
};

}  // namespace kafka_stream::kafka
