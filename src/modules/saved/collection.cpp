#include "modules/collection.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include <fmt/core.h>

#include "base/files.h"
#include "base/saved_text.h"
#include "base/system.h"
#include "base/text.h"
#include "modules/loading/loader.h"
#include "modules/saved/lmod_table.h"
#include "modules/saved/records.h"

namespace muster::modules {
namespace {

// Muster's, then Lmod's.
std::vector<std::string> collection_folders(const Environment& environment) {
  const std::string home = environment.value("HOME");
  if (home.empty()) return {};
  const std::string chosen = environment.value("XDG_CONFIG_HOME");
  const std::string config = chosen.starts_with('/') ? chosen : home + "/.config";
  return {config + "/muster/collections", home + "/.config/lmod", home + "/.lmod.d"};
}

// Clusters that share home folders keep their collections apart by this.
std::string system_suffix(const Environment& environment) {
  const std::string system = environment.value("LMOD_SYSTEM_NAME");
  return system.empty() ? "" : '.' + system;
}

bool is_collection_name(std::string_view name) {
  return !name.empty() && name != "system" && name.find_first_of("./") == std::string_view::npos &&
         !name.ends_with('~') && !name.starts_with("__") && printable(name) == name;
}

std::ptrdiff_t times_added(std::span<const Loaded> modules, const std::string& folder) {
  std::ptrdiff_t times = 0;
  for (const Loaded& loaded : modules) times += std::ranges::count(loaded.module_paths, folder);
  return times;
}

Result<> set_module_path(Session& session, const std::vector<std::string>& folders) {
  return session.set_variable("MODULEPATH", folders.empty() ? std::nullopt : std::optional(join(folders, ":")));
}

// A module may stand before the one that adds its folder, so the saved folders are all there from the start:
// all but those of a module whose name now means another file.
Result<std::vector<std::string>> start_module_path(Session& session, std::vector<std::string> folders,
                                                   std::span<const Loaded> modules) {
  const auto is_out_of_date = [&](const std::string& folder) {
    return std::ranges::any_of(modules, [&](const Loaded& saved) {
      return std::ranges::count(saved.module_paths, folder) > 0 &&
             session.catalogue().find({saved.asked}).value_or(Module{}).file != saved.module.file;
    });
  };
  session.state().path_counts.erase("MODULEPATH");
  while (true) {
    MUSTER_TRY(set_module_path(session, folders));
    if (std::erase_if(folders, is_out_of_date) == 0) return folders;
  }
}

// Folders that the collection does not know stay in front, where their modules have put them.
Result<> put_in_order(Session& session, const std::vector<std::string>& order) {
  std::vector<std::string> folders = session.environment().list("MODULEPATH");
  std::ranges::stable_sort(folders, {}, [&](const std::string& folder) {
    const auto place = std::ranges::find(order, folder);
    return place == order.end() ? -1 : place - order.begin();
  });
  return set_module_path(session, folders);
}

// Leaves each folder that a module has added to the modules alone, so that it goes when they do.
Result<> hand_folders_to_modules(Session& session, const Collection& collection,
                                 const std::vector<std::string>& folders) {
  for (const std::string& folder : folders) {
    if (times_added(collection.is_lmods ? session.modules() : collection.modules, folder) == 0) continue;
    MUSTER_TRY(session.change_path("MODULEPATH", {.edit = PathEdit::kRelease, .entries = folder}));
  }
  return session.follow_module_path();
}

std::string relations_digest(const Session& session, const Module& module) {
  Facts so_far;
  const Result<Facts> facts = read_facts(module, session.environment(), session.catalogue(), ReadAs::kLoad, &so_far);
  std::uint32_t digest = 2'166'136'261;  // FNV-1a
  for (const Edge& edge : (facts ? *facts : so_far).edges) {
    if (edge.relation > Relation::kDependsOnAny) continue;
    for (const Request& target : edge.targets) {
      for (const char c : in_words(target) + '\n') digest = (digest ^ static_cast<unsigned char>(c)) * 16'777'619;
    }
  }
  return fmt::format("{:08x}", digest);
}

Result<> restore_module(Session& session, const Collection& collection, const Loaded& saved) {
  const Module module = *session.catalogue().find({saved.asked});
  const auto digest = collection.relations.find(saved.module.name);
  const bool is_as_saved = digest == collection.relations.end() ? module.version == saved.module.version
                                                                : digest->second == relations_digest(session, module);
  if (is_as_saved) return session.load_alone(saved);
  session.tell(fmt::format("{} has changed since it was saved, so the modules that it now asks for are loaded",
                           module.full_name()));
  return Loader(session).load_changed(saved, module);
}

Result<Collection> collection_from(std::string_view text) {
  if (!trim(text).starts_with("# Muster") && text.contains("_ModuleTable_")) {
    MUSTER_ASSIGN(LmodTable table, read_lmod_table(text));
    std::erase_if(table.modules, [](const Loaded& loaded) { return !loaded.is_active(); });
    return Collection{.module_path = table.module_path, .modules = table.modules, .is_lmods = true};
  }
  MUSTER_ASSIGN(const std::vector<Record> records, read_records(text, '\n'));
  Collection collection;
  for (const Record& record : records) {
    if (record.kind == "folder") collection.module_path.push_back(record.text("path"));
    if (record.kind == "note") collection.notes[record.text("name")] = record.all("line");
    if (record.kind != "module") continue;
    MUSTER_ASSIGN(collection.modules.emplace_back(), loaded_from(record));
    if (!record.text("relations").empty()) collection.relations[record.text("name")] = record.text("relations");
  }
  return collection;
}

}  // namespace

std::vector<std::string> collection_files(const Environment& environment, std::string_view name) {
  std::vector<std::string> files;
  if (!is_collection_name(name)) return files;
  for (const std::string& folder : collection_folders(environment)) {
    std::string file = fmt::format("{}/{}{}", folder, name, system_suffix(environment));
    if (path_exists(file) && !path_exists(file + "/.")) files.push_back(std::move(file));
  }
  return files;
}

std::vector<std::string> collection_names(const Environment& environment) {
  std::vector<std::string> names;
  for (const std::string& folder : collection_folders(environment)) {
    for (const std::string& file : list_folder(folder)) {
      std::string name(cut(file, '.').first);
      const bool is_new = std::ranges::find(names, name) == names.end();
      if (is_new && !collection_files(environment, name).empty()) names.push_back(std::move(name));
    }
  }
  std::ranges::sort(names);
  return names;
}

Result<Collection> read_collection(const std::string& file) {
  MUSTER_ASSIGN(std::string bytes, read_file(file, 16 << 20));
  Result<Collection> collection = collection_from(clean_saved_text(std::move(bytes)).text);
  if (collection) return collection;
  return fail(Errc::kBadValue, fmt::format("{} is damaged: {}", printable(file), collection.error().cause),
              "load its modules and save it again");
}

Result<> save_collection(const Session& session, std::string_view name) {
  if (!is_collection_name(name)) {
    return fail(Errc::kBadValue, fmt::format("a collection cannot be called {}", in_quotes(name)),
                "choose a name other than 'system', without dots or slashes");
  }
  const std::vector<std::string> folders = collection_folders(session.environment());
  if (folders.empty()) return fail(Errc::kBadValue, "HOME is not set, so there is nowhere to keep collections");

  std::vector<Record> records;
  for (const std::string& folder : session.environment().list("MODULEPATH")) {
    records.push_back({"folder", {{"path", folder}}});
  }
  for (Loaded loaded : session.modules()) {
    loaded.sourced.clear();
    if (loaded.is_active())
      records.emplace_back(record_of(loaded)).add("relations", relations_digest(session, loaded.module));
  }
  for (const auto& [note, lines] : session.state().notes) {
    records.emplace_back(Record{"note", {{"name", note}}}).add_all("line", lines);
  }

  MUSTER_TRY(make_folders(folders.front(), 0777));
  const std::string file = fmt::format("{}/{}{}", folders.front(), name, system_suffix(session.environment()));
  // The jobs of an array may all save at once, each from a draft of its own.
  const std::string draft = fmt::format("{}/.{:x}", folders.front(), random_bits());
  MUSTER_TRY(replace_file(draft, "# Muster module collection\n" + write_records(records, '\n'), 0644));
  if (std::rename(draft.c_str(), file.c_str()) == 0) return {};
  std::unexpected<Error> error = fail_errno(fmt::format("cannot write {}", in_quotes(file)));
  ::unlink(draft.c_str());
  return error;
}

Result<> restore_collection(Session& session, const Collection& collection, bool pin_versions) {
  MUSTER_TRY(session.purge(true));
  std::vector<Loaded> waiting = collection.modules;
  for (Loaded& loaded : waiting) {
    if (pin_versions) loaded.asked = loaded.module.full_name();
  }
  MUSTER_ASSIGN(const std::vector<std::string> folders, start_module_path(session, collection.module_path, waiting));
  while (!waiting.empty()) {
    const auto next = std::ranges::find_if(
        waiting, [&](const Loaded& loaded) { return session.catalogue().find({loaded.asked}).has_value(); });
    if (next == waiting.end()) return std::unexpected(session.catalogue().unknown({waiting.front().asked}));
    MUSTER_TRY(restore_module(session, collection, *next));
    MUSTER_TRY(put_in_order(session, collection.module_path));
    waiting.erase(next);
  }
  session.state().notes = collection.notes;
  return hand_folders_to_modules(session, collection, folders);
}

}  // namespace muster::modules
