#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/value.h"
#include "format/declared_type.h"
#include "format/decoder.h"

// What must hold beyond there being no crash. Each of these throws std::logic_error where it does not.
namespace kafka_stream::fuzz {

void require(bool holds, std::string_view what);
void require_equal(std::string_view left, std::string_view right, std::string_view what);

// The Error that `work` throws, which must be one to show a user.
std::optional<Error> refusal_of(const std::function<void()>& work);
void require_success(std::string_view what, const std::function<void()>& work);

// Reads every byte of a value, checks what Value promises, and returns it as JSON.
std::string checked(const Value& value);
void check(const DeclaredType& type);

// The records of a message with only this value.
std::span<const Value> decode(Decoder& decoder, std::string_view value, Arena& arena);
// The same as JSON, or else the word "refused".
std::string outcome(Decoder& decoder, std::string_view value);

}  // namespace kafka_stream::fuzz
