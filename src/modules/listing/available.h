#pragma once

#include <string>
#include <vector>

#include "modules/context.h"
#include "modules/listing/indexed_folder.h"
#include "modules/listing/search.h"

namespace muster::modules::listing {

// One for each folder of MODULEPATH.
[[nodiscard]] std::vector<IndexedFolder> folders_on_path(const Session& session, bool ignore_index);

// The places of the folder's modules that the search, --show_hidden and --default let through.
[[nodiscard]] std::vector<std::size_t> listed_in(const IndexedFolder& folder, const Context& context,
                                                 const Search& search);

// Remembers the last name asked about, since the versions of one name come together.
class Defaults {
 public:
  explicit Defaults(Catalogue& catalogue) : catalogue_(catalogue) {}

  // Whether `module load NAME` would load this very file.
  [[nodiscard]] bool include(const Module& module);

 private:
  Catalogue& catalogue_;
  std::string name_;
  std::string file_;
};

[[nodiscard]] bool shows_hidden(const Context& context);

}  // namespace muster::modules::listing
