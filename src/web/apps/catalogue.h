#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "web/worker/worker.h"

namespace muster::web {

struct App {
  std::string name;
  std::string title;
  std::string description;
  std::string setup;                 // Lines of bash that come before the user's own, and the script.
  std::string script;                // Listens on $MUSTER_APP_SOCKET, under the path $MUSTER_APP_PATH.
  std::vector<std::string> options;  // Of sbatch, before the user's.
  bool strip_path{};                 // It is asked for "/x" in place of "/app/12/x".
  bool enabled = true;
};

// The built-in apps, as the text of a site's file changes and adds to them.
[[nodiscard]] Result<std::vector<App>> parse_apps(std::string_view site_text);

// Read afresh each time, so that an edit needs no restart.
[[nodiscard]] Result<std::vector<App>> read_apps(const Worker& worker);
[[nodiscard]] Result<App> find_app(const Worker& worker, std::string_view name);

}  // namespace muster::web
