#include "supervisor/socket_folder.h"

#include <fcntl.h>

#include <cstdlib>

#include <fmt/core.h>

#include "base/files.h"
#include "supervisor/remove_tree.h"

namespace muster::supervisor {

std::string SocketFolder::path(const Job& job) {
  if (!path_.empty()) return path_;
  std::string made = fmt::format("/tmp/muster-job-{}.XXXXXX", job.id);
  if (::mkdtemp(made.data()) == nullptr) return "";
  if (::lchown(made.c_str(), job.uid, job.gid) == 0) return path_ = std::move(made);
  ::rmdir(made.c_str());
  return "";
}

void SocketFolder::remove() {
  if (path_.empty()) return;
  if (const Result<Fd> parent = open_file(parent_of(path_), O_RDONLY | O_DIRECTORY))
    (void)remove_tree(*parent, std::string(base_name(path_)), path_);
}

}  // namespace muster::supervisor
