#pragma once

#include <map>
#include <string>

#include "web/http/exchange.h"

namespace muster::web {

// The portal's static files, held in memory: no request's path ever reaches the file system.
class Pages {
 public:
  // From share/muster/portal. If that is missing, the API still works and the pages say so.
  [[nodiscard]] static Result<Pages> load();

  // A path that names no file gives index.html, whose script knows the pages.
  [[nodiscard]] Result<> serve(Exchange& exchange) const;

 private:
  struct File {
    std::string bytes;
    std::string tag;
  };

  [[nodiscard]] Result<> add_folder(const std::string& root, const std::string& folder);

  std::map<std::string, File, std::less<>> files_;  // "/assets/main.js", and "/assets/main.js.br" beside it.
};

}  // namespace muster::web
