#include "kafka/memory_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "base/text.h"

namespace kafka_stream::kafka {

MemoryFile::MemoryFile(std::string_view content) : fd_(memfd_create("kafka_stream", MFD_CLOEXEC)) {
  if (fd_ >= 0 && write(fd_, content.data(), content.size()) == static_cast<ssize_t>(content.size())) return;
  const std::error_code cause(errno, std::generic_category());
  if (fd_ >= 0) close(fd_);
  throw Error(sqlstate::insufficient_resources,
              concat("could not create a file in memory: ", cause.message()));
}

MemoryFile::~MemoryFile() {
  close(fd_);
}

std::string MemoryFile::path() const {
  return concat("/proc/self/fd/", fd_);
}

}  // namespace kafka_stream::kafka
