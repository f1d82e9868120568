#include "modules/listing/survey.h"

#include <algorithm>

#include "base/text.h"
#include "modules/counted_path.h"
#include "modules/listing/available.h"
#include "modules/listing/index.h"
#include "modules/version_order.h"

namespace muster::modules::listing {
namespace {

// Folders that add one another have more ways between them than anyone could read.
constexpr std::size_t kMostStepsOfWays = 20'000;

bool version_comes_before(const Offer& a, const Offer& b) {
  if (a.version == b.version) return !a.is_extension && b.is_extension;
  const std::weak_ordering order = compare_versions(a.version, b.version);
  return std::is_eq(order) ? a.version < b.version : std::is_lt(order);
}

// Comparing versions is slow, and those of a name that one folder holds alone are in order already.
void sort_offers(std::vector<Offer>& offers) {
  if (!std::ranges::is_sorted(offers, {}, &Offer::name)) std::ranges::stable_sort(offers, {}, &Offer::name);
  for (const Offers named : by_name(offers)) {
    const auto is_foreign = [&](const Offer& o) { return o.is_extension || o.module->root != named[0].module->root; };
    if (std::ranges::none_of(named, is_foreign)) continue;
    const auto first = offers.begin() + (named.data() - offers.data());
    std::stable_sort(first, first + std::ssize(named), version_comes_before);
  }
}

std::vector<Offers> runs_of(Offers offers, bool (*are_alike)(const Offer&, const Offer&)) {
  std::vector<Offers> runs;
  while (!offers.empty()) {
    std::size_t length = 1;
    while (length < offers.size() && are_alike(offers.front(), offers[length])) ++length;
    runs.push_back(offers.first(length));
    offers = offers.subspan(length);
  }
  return runs;
}

bool session_holds(const Session& session, const Module& module) {
  return std::ranges::any_of(session.modules(),
                             [&](const Loaded& loaded) { return loaded.module.file == module.file; });
}

}  // namespace

std::string Offer::full_name() const {
  std::string text(name);
  if (!version.empty()) text.append("/").append(version);
  return text;
}

Survey::Survey(Context& context) {
  std::deque<std::string> waiting;
  for (const std::string& root : module_roots(context.environment())) {
    folders_[root].is_given = true;
    waiting.push_back(root);
  }
  for (; !waiting.empty(); waiting.pop_front()) visit(context, waiting.front(), waiting);
  sort_offers(offers_);
}

void Survey::visit(Context& context, const std::string& root, std::deque<std::string>& waiting) {
  Catalogue& catalogue = context.catalogue();
  const IndexedFolder folder(context.session, root, context.options.ignore_cache);
  const std::vector<Module>& modules = folder.modules();
  const std::vector<Summary>& summaries = summaries_.emplace_back(summaries_in(context, folder));
  offers_.reserve(offers_.size() + modules.size());
  const bool even_hidden = shows_hidden(context);
  for (std::size_t place = 0; place < modules.size(); ++place) {
    const Module& module = modules[place];
    if (!even_hidden && catalogue.is_hidden(module)) continue;
    add_offers(module, summaries[place]);
    for (const std::string& path : summaries[place].module_paths) {
      const auto [added, is_new] = folders_.try_emplace(tidy_path(path));
      if (is_new) waiting.push_back(added->first);
      if (added->first == root) continue;
      added->second.added_by.push_back(&module);
      if (session_holds(context.session, module)) added->second.is_given = false;
    }
  }
}

void Survey::add_offers(const Module& module, const Summary& summary) {
  offers_.push_back({module.name, module.version, &module, &summary, false});
  for (const std::string& extension : summary.extensions) {
    const auto [name, version] = cut(extension, '/');
    offers_.push_back({name, version.value_or(""), &module, &summary, true});
  }
}

std::vector<std::vector<std::string>> Survey::ways_to(const std::string& root) const {
  std::vector<std::vector<std::string>> ways;
  std::deque<std::vector<const Module*>> partial(1);  // Each leads from its first module's folder to `root`.
  for (std::size_t steps = 0; !partial.empty() && steps < kMostStepsOfWays; ++steps, partial.pop_front()) {
    const std::vector<const Module*>& chain = partial.front();
    const Folder& folder = folders_.at(chain.empty() ? root : chain.front()->root);
    if (folder.is_given) {
      std::ranges::transform(chain, std::back_inserter(ways.emplace_back()), &Module::full_name);
      continue;
    }
    for (const Module* adder : folder.added_by) {
      const auto is_beside_adder = [&](const Module* module) { return module->root == adder->root; };
      if (adder->root == root || std::ranges::any_of(chain, is_beside_adder)) continue;
      if (partial.size() == kMostStepsOfWays) break;
      std::vector<const Module*>& longer = partial.emplace_back(1, adder);
      longer.insert(longer.end(), chain.begin(), chain.end());
    }
  }
  if (ways.empty()) ways.emplace_back();  // Loaded modules add each other's folders, so all are on MODULEPATH.
  return ways;
}

std::vector<Offers> by_name(Offers offers) {
  return runs_of(offers, [](const Offer& a, const Offer& b) { return a.name == b.name; });
}

std::vector<Offers> by_version(Offers offers) {
  return runs_of(offers, [](const Offer& a, const Offer& b) { return a.name == b.name && a.version == b.version; });
}

}  // namespace muster::modules::listing
