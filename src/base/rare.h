#pragma once

#include <memory>
#include <optional>

namespace muster {

// A std::optional that takes only a pointer's room while it is empty, for large parts that few records have.
template <class T>
class Rare {
 public:
  using value_type = T;

  Rare() = default;
  // NOLINTBEGIN(*-explicit-*)
  Rare(std::nullopt_t) {}
  Rare(T value) : value_(std::make_unique<T>(std::move(value))) {}
  Rare(std::optional<T> value) : value_(value ? std::make_unique<T>(*std::move(value)) : nullptr) {}
  // NOLINTEND(*-explicit-*)
  Rare(const Rare& other) : value_(other ? std::make_unique<T>(*other) : nullptr) {}
  Rare(Rare&&) noexcept = default;
  Rare& operator=(const Rare& other) {
    if (this != &other) *this = Rare(other);
    return *this;
  }
  Rare& operator=(Rare&&) noexcept = default;
  ~Rare() = default;

  explicit operator bool() const { return has_value(); }
  [[nodiscard]] bool has_value() const { return value_ != nullptr; }
  const T& operator*() const { return *value_; }
  T& operator*() { return *value_; }
  const T* operator->() const { return value_.get(); }
  T* operator->() { return value_.get(); }

  T& emplace() { return *(value_ = std::make_unique<T>()); }
  void reset() { value_.reset(); }

  bool operator==(const T& other) const { return value_ && *value_ == other; }

 private:
  std::unique_ptr<T> value_;
};

}  // namespace muster
