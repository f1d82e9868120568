#include "modules/inspection.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"

namespace muster::modules {
namespace {

void add_once(std::vector<std::string>& list, std::string_view item) {
  if (std::ranges::find(list, item) == list.end()) list.emplace_back(item);
}

class Inspection final : public Evaluation {
 public:
  Inspection(const Subject& subject, const Environment& environment, Catalogue& catalogue,
             std::span<const Loaded> loaded, Inspected& found)
      : Evaluation(subject), environment_(environment), catalogue_(catalogue), loaded_(loaded), found_(found) {}

  Result<> perform(const Action& action) override {
    if (action.act == Act::kInherit && subject().mode != Mode::kShow) return inherit();
    found_.actions.push_back(action);
    return {};
  }

  const Environment& environment() const override { return environment_; }

  // Few files read back what they set, so that is worked out only when they do.
  std::optional<std::string_view> variable(std::string_view name) override {
    add_once(found_.variables_read, name);
    std::optional<std::string> value(environment_.get(name));
    for (const Action& action : found_.actions) {
      if (changes_variable(action.act) && action.words[0] == name) value = value_after(action, value);
    }
    answer_ = std::move(value);
    return answer_;
  }

  std::span<const Loaded> loaded() const override { return loaded_; }
  Catalogue* catalogue() override { return &catalogue_; }
  void note_file(std::string_view path) override { add_once(found_.files_read, path); }

  bool is_available(const Request& request) override {
    note_lookup(request.name);
    return Evaluation::is_available(request);
  }

 private:
  // The answer depends on MODULEPATH and on the folders on the way to the name.
  void note_lookup(std::string_view name) {
    add_once(found_.variables_read, "MODULEPATH");
    for (std::string path : catalogue_.roots()) {
      note_file(path);
      for (const std::string_view part : split(name, '/')) note_file(path.append("/").append(part));
    }
  }

  Result<> inherit() {
    note_lookup(subject().module.name);
    const std::optional<Module> next = catalogue_.find_after(subject().module);
    if (!next) return {};  // Its folder may join MODULEPATH only when another module is loaded.
    note_file(next->file);
    Subject inherited = subject();
    inherited.module = *next;
    Inspection inspection(inherited, environment_, catalogue_, loaded_, found_);
    MUSTER_TRY(evaluate(inspection, next->file));
    return {};
  }

  const Environment& environment_;
  Catalogue& catalogue_;
  std::span<const Loaded> loaded_;
  Inspected& found_;
  std::optional<std::string> answer_;
};

}  // namespace

Inspected inspect(const Subject& subject, const Environment& environment, Catalogue& catalogue,
                  std::span<const Loaded> loaded) {
  Inspected found;
  Inspection inspection(subject, environment, catalogue, loaded, found);
  found.ending = evaluate(inspection, subject.module.file);
  return found;
}

}  // namespace muster::modules
