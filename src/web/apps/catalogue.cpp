#include "web/apps/catalogue.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/files.h"
#include "base/saved_text.h"
#include "base/text.h"

namespace muster::web {
namespace {

constexpr std::size_t kLargestAppsFile = 1 << 20;
constexpr auto kAppKeys =
    std::to_array<std::string_view>({"title", "description", "setup", "script", "options", "strip_path", "enabled"});

// It needs no token: only its owner can open the socket.
constexpr std::string_view kBuiltInApps = R"(
[apps.jupyter]
title = "JupyterLab"
description = "Notebooks, consoles and an editor, on a compute host."
script = '''
if ! command -v jupyter-lab >/dev/null; then
  echo "jupyter-lab is not on PATH; start the app with set-up lines that load its module or environment" >&2
  exit 127
fi
exec jupyter-lab --no-browser --allow-root --ServerApp.sock="$MUSTER_APP_SOCKET" \
  --ServerApp.base_url="$MUSTER_APP_PATH" --ServerApp.allow_remote_access=True --IdentityProvider.token=
'''
)";

Result<> read_lines(const ConfigEntry& table, std::string_view key, std::string& target) {
  const ConfigEntry* entry = table.find(key);
  if (entry == nullptr) return {};
  if (entry->type != ConfigEntry::Type::kText || entry->text.contains('\0'))
    return entry->mistake(fmt::format("{} must be text", key), "write lines of bash between ''' and '''");
  target = entry->text;
  return {};
}

Result<> read_sbatch_options(const ConfigEntry& list, std::vector<std::string>& options) {
  options.clear();
  for (const ConfigEntry& element : list.elements()) {
    MUSTER_ASSIGN(std::string option, element.as_remark());
    if (!option.starts_with("--"))
      return element.mistake("options must be sbatch's long ones", R"(write them as ["--time=4:00:00", "--gpus=1"])");
    options.push_back(std::move(option));
  }
  return {};
}

Result<> read_app(const ConfigEntry& table, App& app) {
  MUSTER_TRY(table.expect_keys(kAppKeys));
  MUSTER_TRY(table.read("title", &ConfigEntry::as_remark, app.title));
  MUSTER_TRY(table.read("description", &ConfigEntry::as_remark, app.description));
  MUSTER_TRY(read_lines(table, "setup", app.setup));
  MUSTER_TRY(read_lines(table, "script", app.script));
  if (const ConfigEntry* options = table.find("options")) MUSTER_TRY(read_sbatch_options(*options, app.options));
  MUSTER_TRY(table.read("strip_path", &ConfigEntry::as_boolean, app.strip_path));
  MUSTER_TRY(table.read("enabled", &ConfigEntry::as_boolean, app.enabled));
  if (!app.script.empty()) return {};
  return table.mistake(fmt::format("the app {} has no script", app.name), "add one that listens on $MUSTER_APP_SOCKET");
}

Result<> add_apps(std::string_view text, std::vector<App>& apps) {
  MUSTER_ASSIGN(const ConfigEntry file, ConfigEntry::parse(text));
  MUSTER_TRY(file.expect_keys(std::to_array<std::string_view>({"apps"})));
  const ConfigEntry* tables = file.find("apps");
  if (tables == nullptr) return {};
  if (tables->type != ConfigEntry::Type::kTable)
    return tables->mistake("apps must be a table", "begin each app with a line such as [apps.editor]");
  for (const ConfigEntry& table : tables->children) {
    if (!is_name(table.key))
      return table.mistake(fmt::format("{} cannot name an app", in_quotes(table.key)), "use letters, digits and . _ -");
    auto app = std::ranges::find(apps, table.key, &App::name);
    if (app == apps.end()) app = apps.insert(app, {.name = table.key, .title = table.key});
    MUSTER_TRY(read_app(table, *app));
  }
  return {};
}

}  // namespace

Result<std::vector<App>> parse_apps(std::string_view site_text) {
  std::vector<App> apps;
  MUSTER_TRY(add_apps(kBuiltInApps, apps));
  MUSTER_TRY(add_apps(clean_saved_text(std::string(site_text)).text, apps));
  std::erase_if(apps, [](const App& app) { return !app.enabled; });
  return apps;
}

Result<std::vector<App>> read_apps(const Worker& worker) {
  const std::string& named = worker.settings.apps_file;
  const std::string path = named.empty() ? worker.home.path + "/apps.toml" : named;
  if (named.empty() && !path_exists(path)) return parse_apps("");
  const Result<std::string> text = read_file(path, kLargestAppsFile);
  if (!text) return fail(Errc::kSystem, text.error().cause, "tell an admin: every user must be able to read that file");
  Result<std::vector<App>> apps = parse_apps(*text);
  if (!apps) return fail(Errc::kSystem, fmt::format("{}: {}", path, apps.error().cause), apps.error().remedy);
  return apps;
}

Result<App> find_app(const Worker& worker, std::string_view name) {
  MUSTER_ASSIGN(std::vector<App> apps, read_apps(worker));
  const auto app = std::ranges::find(apps, name, &App::name);
  if (app != apps.end()) return std::move(*app);
  return fail(Errc::kNotFound, fmt::format("there is no app {}", in_quotes(name)), "see /api/v1/apps");
}

}  // namespace muster::web
