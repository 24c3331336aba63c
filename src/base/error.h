#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <utility>

namespace kafka_stream {

namespace sqlstate {
inline constexpr std::string_view connection_failure = "08006";
inline constexpr std::string_view not_supported = "0A000";
inline constexpr std::string_view data_exception = "22000";
inline constexpr std::string_view out_of_range = "22003";
inline constexpr std::string_view null_not_allowed = "22004";
inline constexpr std::string_view invalid_datetime = "22007";
inline constexpr std::string_view datetime_overflow = "22008";
inline constexpr std::string_view sequence_exhausted = "2200H";
inline constexpr std::string_view invalid_encoding = "22021";
inline constexpr std::string_view invalid_parameter = "22023";
inline constexpr std::string_view invalid_json = "22032";
inline constexpr std::string_view invalid_text = "22P02";
inline constexpr std::string_view invalid_binary = "22P03";
inline constexpr std::string_view invalid_csv = "22P04";
inline constexpr std::string_view would_overwrite = "23000";
inline constexpr std::string_view not_null_violation = "23502";
inline constexpr std::string_view foreign_key_violation = "23503";
inline constexpr std::string_view in_transaction = "25001";
inline constexpr std::string_view dependent_objects = "2BP01";
inline constexpr std::string_view serialization_failure = "40001";
inline constexpr std::string_view insufficient_privilege = "42501";
inline constexpr std::string_view undefined_column = "42703";
inline constexpr std::string_view undefined_object = "42704";
inline constexpr std::string_view duplicate_object = "42710";
inline constexpr std::string_view wrong_object_type = "42809";
inline constexpr std::string_view undefined_table = "42P01";
inline constexpr std::string_view check_option_violation = "44000";
inline constexpr std::string_view insufficient_resources = "53000";
inline constexpr std::string_view out_of_memory = "53200";
inline constexpr std::string_view configuration_limit = "53400";
inline constexpr std::string_view limit_exceeded = "54000";
inline constexpr std::string_view wrong_state = "55000";
inline constexpr std::string_view in_use = "55006";
inline constexpr std::string_view lock_not_available = "55P03";
inline constexpr std::string_view query_canceled = "57014";
inline constexpr std::string_view internal_error = "XX000";
}  // namespace sqlstate

// Every failure, ours or PostgreSQL's. Its texts follow PostgreSQL's style: a lower-case message, and full
// sentences for the detail and hint. They may quote any bytes; the boundary makes them printable.
struct Error : std::exception {
  Error(std::string_view code, std::string text) : sqlstate(code), message(std::move(text)) {}

  Error with_detail(std::string text) && {
    detail = std::move(text);
    return std::move(*this);
  }
  Error with_hint(std::string text) && {
    hint = std::move(text);
    return std::move(*this);
  }

  const char* what() const noexcept override { return message.c_str(); }

  // The message, led by the column where it does not name it already.
  std::string headline() const;
  // The headline, detail and hint on one line, for dead letters and status.
  std::string describe() const;

  std::string sqlstate;
  std::string message;
  std::string detail;
  std::string hint;
  std::string context;
  std::string column;
  std::string constraint;
  // The server function that raised it. Empty for our own errors, which need no rollback before going on.
  std::string raised_in;
};

// The exception being handled, as an Error.
Error current_error();

}  // namespace kafka_stream
