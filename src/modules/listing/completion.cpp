#include "modules/listing/completion.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/text.h"
#include "modules/collection.h"
#include "modules/listing/available.h"
#include "modules/options.h"
#include "modules/recipes/shelf.h"
#include "modules/verbs/table.h"

namespace muster::modules::listing {
namespace {

bool is_among(std::string_view word, std::string_view list) {
  const std::vector<std::string_view> words = split(list, ' ');
  return std::ranges::find(words, word) != words.end();
}

bool needs_no_quoting(std::string_view word) {
  return std::ranges::all_of(word, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("+,-./:=@_").contains(c);
  });
}

// What has been typed of the last command on a line.
struct TypedLine {
  bool is_ml = false;
  const Verb* verb = nullptr;
  std::size_t names = 0;  // The finished words that are not options, with the verb.
  std::string_view word;
};

TypedLine read_typed_line(std::string_view line) {
  TypedLine typed;
  std::vector<std::string_view> words = split(line.substr(line.find_last_of(";|&") + 1), ' ');
  if (words.empty()) return typed;
  typed.word = words.back();
  words.pop_back();
  std::erase(words, "");
  typed.is_ml = !words.empty() && words.front() == "ml";
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (!words[i].starts_with('-') && typed.names++ == 0) typed.verb = find_verb(words[i]);
  }
  return typed;
}

class Candidates {
 public:
  Candidates(const Session& session, std::string_view word) : session_(session), word_(word) {}

  void add_verbs() {
    for (const Verb& verb : all_verbs()) {
      if (!verb.help.empty()) add(verb.name);
    }
  }

  void add_options(const Verb* verb) {
    for (const Option& option : all_options()) {
      const bool fits = !verb || option.verbs.empty() || is_among(verb->name, option.verbs);
      if (fits && !option.help.empty()) add("--" + std::string(option.name));
    }
  }

  // Versions come only once the name is settled, or a large site would offer thousands.
  void add_available() {
    Catalogue& catalogue = session_.catalogue();
    std::vector<const Module*> fitting;
    for (const IndexedFolder& folder : folders_on_path(session_, false)) {
      for (const Module& module : folder.modules()) {
        if (module.full_name().starts_with(word_) && !catalogue.is_hidden(module)) fitting.push_back(&module);
      }
    }
    const bool one_name = std::ranges::all_of(fitting, [&](const Module* m) { return m->name == fitting[0]->name; });
    for (const Module* module : fitting) {
      add(module->name);
      if (one_name || word_.starts_with(module->name)) add(module->full_name());
    }
    add_keys(catalogue.aliases());
    if (word_.contains('/')) add_keys(catalogue.symbolic_versions());
  }

  void add_loaded(const std::string& prefix = "") {
    for (const Loaded& loaded : session_.modules()) add(prefix + loaded.module.full_name());
  }

  void add_arguments(std::string_view verb, bool is_first) {
    const Environment& environment = session_.environment();
    if (is_among(verb, "unload why is-loaded list") || (verb == "swap" && is_first)) {
      add_loaded();
    } else if (is_among(verb, "load try-load load-any swap show help whatis avail overview spider is-avail solve")) {
      add_available();
    } else if (verb == "unuse") {
      add_all(module_roots(environment));
    } else if (is_among(verb, "save restore describe disable")) {
      add_all(collection_names(environment));
    }
    if (is_among(verb, "restore export")) {
      for (const ShelvedRecipe& recipe : list_recipes(environment)) add(recipe.name);
    }
  }

  [[nodiscard]] std::string lines() const {
    std::string text;
    for (const std::string& word : words_) text.append(word) += '\n';
    return text;
  }

 private:
  void add(std::string_view word) {
    if (word.starts_with(word_) && needs_no_quoting(word)) words_.emplace(word);
  }

  void add_all(const std::vector<std::string>& words) {
    for (const std::string& word : words) add(word);
  }

  void add_keys(const ByName<std::string>& names) {
    for (const auto& [name, target] : names) add(name);
  }

  const Session& session_;
  std::string_view word_;
  std::set<std::string> words_;
};

}  // namespace

std::string completions_of(std::string_view line, const Session& session) {
  const TypedLine typed = read_typed_line(line);
  Candidates candidates(session, typed.word);
  const bool is_ml_list = typed.is_ml && !typed.verb;  // As in `ml gcc -intel`.
  if (typed.word.starts_with('-')) {
    candidates.add_options(typed.verb);
    if (is_ml_list) candidates.add_loaded("-");
  } else if (typed.verb) {
    candidates.add_arguments(typed.verb->name, typed.names == 1);
  } else {
    if (typed.names == 0) candidates.add_verbs();
    if (is_ml_list) candidates.add_available();
  }
  return candidates.lines();
}

}  // namespace muster::modules::listing
