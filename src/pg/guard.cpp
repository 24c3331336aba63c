#include "pg/guard.h"

#include <exception>

#include "base/text.h"
#include "pg/encoding.h"

namespace kafka_stream::pg {
namespace {

Error to_error(const ErrorData& data) {
  const auto text = [](const char* field) { return field == nullptr ? "" : from_server_lossy(field); };
  Error error(unpack_sql_state(data.sqlerrcode), text(data.message));
  error.detail = text(data.detail);
  error.hint = text(data.hint);
  error.context = text(data.context);
  error.column = text(data.column_name);
  error.constraint = text(data.constraint_name);
  error.raised_in = data.funcname == nullptr ? "unknown" : data.funcname;
  return error;
}

ErrorData* to_error_data(int level, const Error& error) {
  const auto text = [](const std::string& field) -> char* {
    if (field.empty()) return nullptr;
    const std::string printable = to_server_lossy(field);
    return call([&] { return pstrdup(printable.c_str()); });
  };
  auto* data = static_cast<ErrorData*>(call([] { return palloc0(sizeof(ErrorData)); }));
  const std::string& code = error.sqlstate;
  data->elevel = level;
  data->sqlerrcode = MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4]);
  data->message = text(error.headline());
  data->detail = text(error.detail);
  data->hint = text(error.hint);
  data->context = text(error.context);
  data->column_name = text(error.column);
  data->constraint_name = text(error.constraint);
  data->filename = __FILE__;
  data->funcname = "kafka_stream";
  return data;
}

// Returns the server's error, if there was one. An exception from `function` is stored in `thrown`, as it
// must not leave the server's handler stack pointing at this frame.
ErrorData* run_under_handler(void (*function)(void*), void* argument, std::exception_ptr& thrown) {
  MemoryContext caller_context = CurrentMemoryContext;
  ErrorData* volatile failure = nullptr;
  PG_TRY();
  {
    try {
      function(argument);
    } catch (...) {
      thrown = std::current_exception();
    }
  }
  PG_CATCH();
  {
    MemoryContextSwitchTo(caller_context);
    failure = CopyErrorData();
    FlushErrorState();
  }
  PG_END_TRY();
  return failure;
}

}  // namespace

void detail::call_guarded(void (*function)(void*), void* argument) {
  std::exception_ptr thrown;
  ErrorData* failure = run_under_handler(function, argument, thrown);
  if (thrown) std::rethrow_exception(thrown);
  if (failure == nullptr) return;
  Error error = to_error(*failure);
  FreeErrorData(failure);
  throw Error(std::move(error));
}

void report(int level, const Error& error) {
  ErrorData* data = to_error_data(level, error);
  call([&] { ThrowErrorData(data); });
}

void report(int level, std::string message) {
  report(level, Error(level == WARNING ? "01000" : "00000", std::move(message)));
}

ErrorData* detail::copy_current_error() noexcept {
  try {
    return to_error_data(ERROR, current_error());
  } catch (...) {
    return nullptr;
  }
}

void detail::raise(ErrorData* error) {
  if (error != nullptr) {
    // A caught server error already has the callers' context lines.
    if (error->context != nullptr) error_context_stack = nullptr;
    ThrowErrorData(error);
  }
  ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
  pg_unreachable();
}

}  // namespace kafka_stream::pg
