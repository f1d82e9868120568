#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "launch/own_environment.h"
#include "model/job_environment.h"

// Other programs, child processes and namespaces, for a process that runs as a job's user. All of these block.
namespace muster::containers {

// A line of Muster's own on standard error.
void say(std::string_view text);

struct Command {
  std::vector<std::string> words;
  Environment environment = launch::own_environment();
  std::string input = "/dev/null";  // The standard input is left for the task.
  bool shows_progress{};            // Its errors go straight to the user, and not into the Error.
};

// Becomes the command, or fails.
[[nodiscard]] Result<> become(Command command);

// Gives its standard output.
[[nodiscard]] Result<std::string> run(Command command);

[[nodiscard]] int wait_for(pid_t child);

// Makes this process `uid` and `gid` of a new user namespace, in which it has every capability.
[[nodiscard]] Result<> enter_user_namespace(uid_t uid, gid_t gid);

// As root, with mounts of its own. Runtimes then need no subordinate ids, and leave no process to hold a namespace.
[[nodiscard]] Result<> enter_private_namespaces();

// Does the work in a child that has entered them.
[[nodiscard]] Result<> in_private_namespaces(const std::function<Result<>()>& work);

// Lets changes of owner and of user succeed without effect, as unpacking and installing need where there is one id.
[[nodiscard]] Result<> pretend_to_be_root();

[[nodiscard]] Result<> mount_tmpfs(const std::string& folder);
[[nodiscard]] Result<> mount_terminals(const std::string& folder);
[[nodiscard]] Result<> bind_mount(const std::string& source, const std::string& target);
[[nodiscard]] Result<> make_read_only(const std::string& mount_point);

[[nodiscard]] Result<> write_file(const std::string& path, std::string_view text);
[[nodiscard]] Result<> rename_path(const std::string& from, const std::string& to);
[[nodiscard]] Result<> copy_tree(const std::string& from, const std::string& to);
[[nodiscard]] Result<> remove_tree(const std::string& path);
[[nodiscard]] bool is_folder(const std::string& path);
[[nodiscard]] std::string shell_word(std::string_view text);

// While one lives, paths are those of an image, whose links cannot lead out of it.
class InsideRoot {
 public:
  [[nodiscard]] static Result<InsideRoot> enter(const std::string& root);
  InsideRoot(InsideRoot&&) = default;
  InsideRoot& operator=(InsideRoot&&) = delete;
  ~InsideRoot();

 private:
  explicit InsideRoot(Fd outside) : outside_(std::move(outside)) {}
  Fd outside_;
};

// Binds `source` at `target` within `root`, making the mount point.
[[nodiscard]] Result<> bind_within(const std::string& root, const std::string& source, const std::string& target);

}  // namespace muster::containers
