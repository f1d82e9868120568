#pragma once

#include <string>

#include "base/fd.h"

namespace muster::cli {

// A descriptor that becomes readable when files are written, made or replaced.
class FileWatch {
 public:
  FileWatch();

  [[nodiscard]] int fd() const { return events_.get(); }

  // Call these before each look at the files.
  void forget_events();

  // The file need not exist, nor its folder. False if a change may go unnoticed, as one from another host does.
  [[nodiscard]] bool cover(const std::string& path);

 private:
  Fd events_;
};

}  // namespace muster::cli
