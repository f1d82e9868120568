#pragma once

#include <sys/stat.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/result.h"

// Work on one name in a folder that is held open. Nothing here follows a link, so no change to the tree, however
// well timed, can turn it to another folder.
namespace muster::files {

using Status = struct stat;

// Each level of a walk holds a descriptor.
inline constexpr std::size_t kMostDepth = 200;

struct Place {
  Fd folder;
  std::string name;
  std::string path;  // As the user knows it; only for replies and messages.
};

// "cannot `verb` 'path': No space left on device", from errno, with a remedy where one is known.
[[nodiscard]] std::unexpected<Error> fail_on(std::string_view verb, std::string_view path);

// These are empty, with errno set, on failure.
[[nodiscard]] Fd open_in(const Fd& folder, const std::string& name, int flags, mode_t mode = 0666);
[[nodiscard]] Fd enter(const Fd& folder, const std::string& name);
[[nodiscard]] std::optional<Status> status_in(const Fd& folder, const std::string& name);
[[nodiscard]] std::optional<Status> status_of(const Fd& file);
[[nodiscard]] std::optional<std::string> link_in(const Fd& folder, const std::string& name);

// Refuses pipes and devices, without waiting on them.
[[nodiscard]] Result<Fd> open_plain_file(const Fd& folder, const std::string& name, std::string_view path);

// Changes whenever the content does.
[[nodiscard]] std::string version_of(const Status& status);

// `type` is a DT_ value, which may be DT_UNKNOWN. Stops at the first error.
using NameVisitor = std::function<Result<>(const std::string& name, unsigned char type)>;
[[nodiscard]] Result<> for_each_name(const Fd& folder, std::string_view path, const NameVisitor& visit);

// Errc::kWrongState if the name is taken.
[[nodiscard]] Result<> move_to_free_name(const Fd& folder, const std::string& name, const Place& to);

// A file, a link, or a folder with all in it. It enters no mount.
[[nodiscard]] Result<> remove_all(const Fd& folder, const std::string& name, const std::string& path);

}  // namespace muster::files
