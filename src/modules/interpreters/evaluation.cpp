#include "modules/interpreters/evaluation.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/files.h"
#include "base/saved_text.h"
#include "base/system.h"
#include "base/text.h"
#include "modules/interpreters/lua/run.h"
#include "modules/interpreters/tcl/run.h"

namespace muster::modules {

std::string_view mode_name(Mode mode) {
  static constexpr std::array kNames{"load", "unload", "refresh", "show", "help", "whatis", "spider", "load"};
  return kNames.at(std::to_underlying(mode));
}

bool Evaluation::is_available(const Request& request) { return catalogue() && catalogue()->find(request); }

std::optional<std::string_view> Evaluation::variable_or_version(std::string_view name) {
  static constexpr std::array<std::string_view, 3> kParts{"LMOD_VERSION_MAJOR", "LMOD_VERSION_MINOR",
                                                          "LMOD_VERSION_SUBMINOR"};
  if (const auto* part = std::ranges::find(kParts, name); part != kParts.end())
    return split(kLmodVersion, '.').at(part - kParts.begin());
  if (name == "LMOD_VERSION" || name == "ModuleToolVersion") return kLmodVersion;
  return name == "ModuleTool" ? "Lmod" : variable(name);
}

const Loaded* Evaluation::find_loaded(const Request& request, Standing standing) {
  return catalogue() ? find_among(loaded(), request, standing, *catalogue()) : nullptr;
}

Result<std::string> read_modulefile(const std::string& file) {
  constexpr std::size_t kLargestModulefile = 16 << 20;
  MUSTER_ASSIGN(const Fd fd, open_file(file, O_RDONLY | O_NONBLOCK));
  MUSTER_ASSIGN(std::string bytes, read_all(fd.get(), kLargestModulefile, file));
  return clean_saved_text(std::move(bytes)).text;
}

Result<Ending> evaluate(Evaluation& evaluation, const std::string& file, const std::string& text) {
  constexpr int kDeepestNesting = 400;
  static int depth = 0;
  if (depth == kDeepestNesting) {
    return fail(Errc::kTooLarge, fmt::format("modulefiles are nested more than {} deep", kDeepestNesting));
  }
  ++depth;
  Result<Ending> ending = file.ends_with(".lua") ? lua::run(evaluation, file, text) : tcl::run(evaluation, file, text);
  --depth;
  return ending;
}

Result<Ending> evaluate(Evaluation& evaluation, const std::string& file) {
  MUSTER_ASSIGN(const std::string text, read_modulefile(file));
  return evaluate(evaluation, file, text);
}

std::unexpected<Error> fail_at(const std::string& file, int line, Error error) {
  return fail_within(line > 0 ? fmt::format("{}:{}", printable(file), line) : printable(file), std::move(error));
}

bool is_in_group(std::string_view name) {
  const Result<Gid> group = parse_group(name);
  return group && (::getegid() == *group || ::group_member(*group) != 0);
}

}  // namespace muster::modules
