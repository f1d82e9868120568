#pragma once

#include <string>

namespace muster::controller {

// A file that holds disk space back. When the disk fills it is given up, so that the jobs already accepted can
// still be cancelled and their ends recorded.
class SpaceReserve {
 public:
  explicit SpaceReserve(std::string path) : path_(std::move(path)) {}

  [[nodiscard]] bool held() const { return held_; }

  // Succeeds only if as much again stays free.
  bool try_to_hold();
  void release();

 private:
  std::string path_;
  bool held_ = false;
};

}  // namespace muster::controller
