#pragma once

#include <memory>

namespace muster {

// A value whose copies share their memory until one of them is edited.
template <class T>
class Shared {
 public:
  using value_type = T;

  Shared() = default;
  Shared(T value) : value_(std::make_shared<T>(std::move(value))) {}  // NOLINT(*-explicit-*)

  const T& operator*() const { return value_ ? *value_ : blank(); }
  const T* operator->() const { return &**this; }
  operator const T&() const { return **this; }  // NOLINT(*-explicit-*)

  // Good until this is next copied.
  [[nodiscard]] T& edit() {
    if (value_.use_count() != 1) value_ = std::make_shared<T>(**this);
    return *value_;
  }

  [[nodiscard]] bool is_shared_with(const Shared& other) const { return value_ == other.value_; }
  bool operator==(const Shared& other) const { return is_shared_with(other) || **this == *other; }

 private:
  static const T& blank() {
    static const T value{};
    return value;
  }

  std::shared_ptr<T> value_;
};

}  // namespace muster
