#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "modules/context.h"
#include "modules/listing/summary.h"

namespace muster::modules::listing {

// One way to have a name and version: a modulefile of that name, or one that provides it as an extension.
struct Offer {
  std::string_view name;
  std::string_view version;
  const Module* module = nullptr;
  const Summary* summary = nullptr;
  bool is_extension = false;

  [[nodiscard]] std::string full_name() const;
};

using Offers = std::span<const Offer>;

// Every module that MODULEPATH leads to, and those in the folders that they would add to it, and so on.
class Survey {
 public:
  explicit Survey(Context& context);

  // By name, then lowest version first.
  [[nodiscard]] Offers offers() const { return offers_; }

  // Each list of modules that, loaded in order, puts the folder on MODULEPATH. An empty one: it is there already.
  [[nodiscard]] std::vector<std::vector<std::string>> ways_to(const std::string& root) const;

 private:
  struct Folder {
    std::vector<const Module*> added_by;
    bool is_given = false;  // On MODULEPATH, and not because of a loaded module.
  };

  void visit(Context& context, const std::string& root, std::deque<std::string>& waiting);
  void add_offers(const Module& module, const Summary& summary);

  ByName<Folder> folders_;
  std::deque<std::vector<Summary>> summaries_;
  std::vector<Offer> offers_;
};

// Runs of neighbours with the same name, and with the same name and version.
[[nodiscard]] std::vector<Offers> by_name(Offers offers);
[[nodiscard]] std::vector<Offers> by_version(Offers offers);

}  // namespace muster::modules::listing
