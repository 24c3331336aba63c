#pragma once

#include <type_traits>

namespace kafka_stream::convert {

// Gives one of the server's variables another value for a while, at no cost.
template <typename T>
class Override {
 public:
  Override(T& variable, std::type_identity_t<T> value) : variable_(variable), saved_(variable) {
    variable = value;
  }
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { variable_ = saved_; }

 private:
  T& variable_;
  T saved_;
};

}  // namespace kafka_stream::convert
