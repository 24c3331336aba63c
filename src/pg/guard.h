#pragma once

#include "pg/server.h"

#include <type_traits>

#include "base/error.h"

namespace kafka_stream::pg {

namespace detail {
void call_guarded(void (*function)(void*), void* argument);
}

// Calls into PostgreSQL, and turns its error into an Error. Nothing in `function`'s own frame may have a
// destructor, as the server leaves it by longjmp. After such an error, roll back before the next call.
template <typename Function>
auto call(Function function) {
  using Result = std::invoke_result_t<Function>;
  if constexpr (std::is_void_v<Result>) {
    detail::call_guarded([](void* erased) { (*static_cast<Function*>(erased))(); }, &function);
  } else {
    static_assert(std::is_trivially_destructible_v<Result>);
    Result result{};
    call([&] { result = function(); });
    return result;
  }
}

inline void check_for_interrupts() {
  if (INTERRUPTS_PENDING_CONDITION()) call([] { CHECK_FOR_INTERRUPTS(); });
}

// Sends a NOTICE, WARNING or LOG line.
void report(int level, const Error& error);
void report(int level, std::string message);

namespace detail {
ErrorData* copy_current_error() noexcept;
[[noreturn]] void raise(ErrorData* error);
}  // namespace detail

// Wraps everything that PostgreSQL calls: an exception becomes the server's error once the stack has unwound.
template <typename Function>
auto entry(Function function) {
  static_assert(std::is_trivially_destructible_v<Function>);
  ErrorData* error = nullptr;
  try {
    return function();
  } catch (...) {
    error = detail::copy_current_error();
  }
  detail::raise(error);
}

}  // namespace kafka_stream::pg

// Exports `Datum implementation(FunctionCallInfo)` to SQL under the name `symbol`.
#define KAFKA_STREAM_SQL_FUNCTION(symbol, implementation)                     \
  extern "C" {                                                                \
  PGDLLEXPORT Datum symbol(PG_FUNCTION_ARGS);                                 \
  PG_FUNCTION_INFO_V1(symbol);                                                \
  Datum symbol(PG_FUNCTION_ARGS) {                                            \
    return kafka_stream::pg::entry([&] { return (implementation)(fcinfo); }); \
  }                                                                           \
  }
