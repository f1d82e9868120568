#include "modules/listing/available.h"

namespace muster::modules::listing {

std::vector<IndexedFolder> folders_on_path(const Session& session, bool ignore_index) {
  std::vector<IndexedFolder> folders;
  for (std::string& root : module_roots(session.environment())) {
    folders.emplace_back(session, std::move(root), ignore_index);
  }
  return folders;
}

std::vector<std::size_t> listed_in(const IndexedFolder& folder, const Context& context, const Search& search) {
  Catalogue& catalogue = context.catalogue();
  Defaults defaults(catalogue);
  const bool even_hidden = shows_hidden(context);
  std::vector<std::size_t> listed;
  for (std::size_t place = 0; place < folder.modules().size(); ++place) {
    const Module& module = folder.modules()[place];
    if (!search.is_empty() && !search.finds(module.full_name()) && !search.finds(module.name)) continue;
    if (!even_hidden && catalogue.is_hidden(module)) continue;
    if (context.options.defaults_only && !defaults.include(module)) continue;
    listed.push_back(place);
  }
  return listed;
}

bool Defaults::include(const Module& module) {
  if (module.name != name_) {
    name_ = module.name;
    file_ = catalogue_.find(Request{name_}).value_or(Module{}).file;
  }
  return module.file == file_;
}

bool shows_hidden(const Context& context) {
  return context.options.show_hidden || context.environment().is_on("LMOD_SHOW_HIDDEN");
}

}  // namespace muster::modules::listing
