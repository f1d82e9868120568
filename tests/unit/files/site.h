#pragma once

#include <filesystem>
#include <fstream>

#include <gmock/gmock.h>

#include "base/files.h"
#include "files/allowed_folders.h"
#include "files/content.h"
#include "support/scratch_folder.h"

namespace muster::files {

// Two allowed folders, and beside them one with a secret.
class Site : public testing::Test {
 public:
  Site() {
    for (const std::string& folder : {home, scratch, outside}) std::filesystem::create_directory(folder);
    put(outside + "/secret", "secret");
  }

  static void put(const std::string& path, const std::string& text) { std::ofstream(path) << text; }
  static std::string text_of(const std::string& path) { return read_file(path, 1 << 20).value_or("(missing)"); }
  static void link(const std::string& path, const std::string& target) {
    std::filesystem::create_symlink(target, path);
  }

  template <class T>
  static std::string cause_of(const Result<T>& result) {
    return result ? "accepted" : result.error().cause;
  }

  // With `cut`, it fails where it would have ended.
  static Source pieces(std::vector<std::string> parts, bool cut = false) {
    return [parts = std::move(parts), cut, next = std::size_t{0}]() mutable -> Result<std::string_view> {
      if (next < parts.size()) return parts[next++];
      if (cut) return fail(Errc::kUnreachable, "cut");
      return "";
    };
  }

  test::ScratchFolder top;
  std::string home = top / "home";
  std::string scratch = top / "scratch";
  std::string outside = top / "home-of-another";
  AllowedFolders allowed{std::vector<std::string>{"~", scratch}, {.name = "alice", .home = home}};
};

}  // namespace muster::files
