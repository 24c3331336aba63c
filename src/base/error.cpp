#include "base/error.h"

#include <new>

#include "base/text.h"

namespace kafka_stream {

std::string Error::headline() const {
  const std::string naming = concat("column ", in_quotes(column));
  if (column.empty() || message.find(naming) != std::string::npos) return message;
  return concat(naming, ": ", message);
}

std::string Error::describe() const {
  std::string line = headline();
  for (const std::string* sentence : {&detail, &hint}) {
    if (!sentence->empty()) line += concat(line.ends_with('.') ? " " : ". ", *sentence);
  }
  return line;
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {sqlstate::out_of_memory, "out of memory"};
  } catch (const std::exception& error) {
    return {sqlstate::internal_error, error.what()};
  }
}

}  // namespace kafka_stream
