#pragma once

#include <random>

#include "model/commands.h"
#include "model/config.h"

namespace muster::test {

// Makes up a cluster, its policy and its users' requests from one number.
class RandomSite {
 public:
  static constexpr TimePoint kOpening{Seconds{1'800'000'000}};

  explicit RandomSite(std::uint32_t seed);

  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] Submit request();
  [[nodiscard]] Submit elastic_request();
  [[nodiscard]] Uid user() { return 1001 + below(3); }

  [[nodiscard]] std::uint32_t below(std::uint32_t bound) { return static_cast<std::uint32_t>(random_() % bound); }
  [[nodiscard]] bool one_in(std::uint32_t count) { return below(count) == 0; }

 private:
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return std::data(choices)[below(static_cast<std::uint32_t>(choices.size()))];
  }
  void make_hosts();
  void make_limits();
  void make_reservations();

  std::mt19937 random_;
  Config config_;
};

}  // namespace muster::test
