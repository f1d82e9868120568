#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "modules/catalogue.h"
#include "modules/environment.h"
#include "modules/interpreters/action.h"
#include "modules/module.h"
#include "modules/shell.h"
#include "modules/state.h"

namespace muster::modules {

enum class Mode : std::uint8_t { kLoad, kUnload, kRefresh, kShow, kHelp, kWhatis, kSpider, kRc };

// As Lua's mode() gives it.
[[nodiscard]] std::string_view mode_name(Mode mode);

// The release of Lmod whose functions modulefiles can rely on. They compare it before using newer ones.
inline constexpr const char* kLmodVersion = "8.7.25";

struct Subject {
  Module module;
  std::string asked;
  Mode mode = Mode::kLoad;
  Shell shell{};
  bool has_effects = true;  // Whether it may start programs and write files.
};

// One run of one file: all that the interpreters know of the world outside it.
class Evaluation {
 public:
  explicit Evaluation(Subject subject) : subject_(std::move(subject)) {}
  Evaluation(const Evaluation&) = delete;
  Evaluation& operator=(const Evaluation&) = delete;
  virtual ~Evaluation() = default;

  [[nodiscard]] const Subject& subject() const { return subject_; }

  [[nodiscard]] virtual Result<> perform(const Action& action) = 0;
  [[nodiscard]] virtual const Environment& environment() const = 0;
  [[nodiscard]] virtual std::optional<std::string_view> variable(std::string_view name) {
    return environment().get(name);
  }
  [[nodiscard]] virtual std::span<const Loaded> loaded() const { return {}; }

  // Null in rc files, which the catalogue itself runs.
  [[nodiscard]] virtual Catalogue* catalogue() { return nullptr; }

  // The file has looked at this path.
  virtual void note_file(std::string_view /*path*/) {}

  // The file has asked whether this module exists.
  [[nodiscard]] virtual bool is_available(const Request& request);

  // Also LMOD_VERSION_MAJOR and its relatives, by which generated modulefiles choose their commands.
  [[nodiscard]] std::optional<std::string_view> variable_or_version(std::string_view name);

  [[nodiscard]] const Loaded* find_loaded(const Request& request, Standing standing);

 private:
  Subject subject_;
};

enum class Ending : std::uint8_t {
  kFinished,
  kDeclined,  // By LmodBreak() or Tcl's break: the module is not to be loaded, and that is no error.
};

// The file's text, as UTF-8 with LF however it was saved.
[[nodiscard]] Result<std::string> read_modulefile(const std::string& file);

// Runs Lua or Tcl, by the file's name. An error starts with the file and line.
[[nodiscard]] Result<Ending> evaluate(Evaluation& evaluation, const std::string& file, const std::string& text);
[[nodiscard]] Result<Ending> evaluate(Evaluation& evaluation, const std::string& file);

// The same error, after "FILE:LINE: ".
[[nodiscard]] std::unexpected<Error> fail_at(const std::string& file, int line, Error error);

// Whether the caller belongs to a group.
[[nodiscard]] bool is_in_group(std::string_view name);

}  // namespace muster::modules
