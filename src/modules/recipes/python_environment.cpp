#include "modules/recipes/python_environment.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "modules/advice/toml_file.h"
#include "modules/counted_path.h"

namespace muster::modules {
namespace {

Result<std::string> folder_with(std::string_view marker, std::string_view kind, const std::string& path,
                                const Environment& environment) {
  std::string folder = tidy_path(path.starts_with("~/") ? environment.value("HOME") + path.substr(1) : path);
  if (!folder.starts_with('/') || folder.contains(':')) {
    return fail(Errc::kBadValue, fmt::format("{} cannot be the path of a {}", in_quotes(path), kind),
                "start it with / or ~/, and use no colon");
  }
  if (path_exists(absolute_path(marker, folder))) return folder;
  return fail(Errc::kNotFound, fmt::format("there is no {} in {}", kind, printable(folder)),
              "make it there, or change the recipe");
}

// In the order in which conda looks, and then wherever it has recorded one.
std::vector<std::string> places_for_conda(const std::string& name, const Environment& environment) {
  std::vector<std::string> installations = environment.list("MAMBA_ROOT_PREFIX");
  if (const std::string program = environment.value("CONDA_EXE"); !program.empty())
    installations.insert(installations.begin(), parent_of(parent_of(program)));
  for (const std::string& folder : environment.list("PATH")) {
    if (path_exists(folder + "/conda")) installations.push_back(parent_of(folder));
  }
  if (name == "base") return installations;

  const std::string own = environment.value("HOME") + "/.conda";
  installations.push_back(own);
  std::vector<std::string> places;
  for (const std::string& folder : environment.list("CONDA_ENVS_PATH")) places.push_back(absolute_path(name, folder));
  for (const std::string& root : installations) places.push_back(fmt::format("{}/envs/{}", root, name));
  const std::string recorded = read_saved_file(own + "/environments.txt").value_or("");
  for (const std::string_view line : split(recorded, '\n')) {
    if (base_name(line) == name) places.emplace_back(line);
  }
  return places;
}

}  // namespace

Result<std::string> find_venv(const std::string& path, const Environment& environment) {
  return folder_with("pyvenv.cfg", "venv", path, environment);
}

Result<std::string> find_conda(const std::string& name, const Environment& environment) {
  const auto at = [&](const std::string& path) {
    return folder_with("conda-meta", "conda environment", path, environment);
  };
  if (name.contains('/')) return at(name);
  for (const std::string& place : places_for_conda(name, environment)) {
    if (Result<std::string> found = at(place)) return found;
  }
  return fail(Errc::kNotFound, "there is no conda environment " + in_quotes(name),
              "make it, or give its path in the recipe");
}

std::vector<std::string> conda_hooks(const std::string& prefix, std::string_view folder, Shell shell) {
  const std::string scripts = fmt::format("{}/etc/conda/{}", prefix, folder);
  std::vector<std::string> names = list_folder(scripts);
  std::ranges::sort(names);
  std::vector<std::string> commands;
  for (const std::string& name : names) {
    if (shell.dialect == Dialect::kPython || !name.ends_with(fmt::format(".{}", type_name(shell)))) continue;
    commands.push_back(fmt::format("{} {}", shell.dialect == Dialect::kSh ? "." : "source",
                                   shell_word(shell, absolute_path(name, scripts))));
  }
  return commands;
}

}  // namespace muster::modules
