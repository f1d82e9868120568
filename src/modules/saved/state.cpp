#include "modules/state.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "modules/saved/lmod_table.h"
#include "modules/saved/records.h"

namespace muster::modules {
namespace {

// The kernel starts no program that has a variable over 128 KiB.
constexpr std::size_t kPieceSize = 60'000;

std::string piece_name(std::size_t index) { return fmt::format("_MUSTER_MODULES_{}", index + 1); }

std::optional<std::string> active_list(const State& state, std::string (*item)(const Module&)) {
  std::vector<std::string> items;
  for (const Loaded& loaded : state.modules) {
    if (loaded.is_active()) items.push_back(item(loaded.module));
  }
  return items.empty() ? std::nullopt : std::optional(join(items, ":"));
}

std::optional<std::string> active_names(const State& state) {
  return active_list(state, [](const Module& module) { return module.full_name(); });
}

std::vector<Record> records_of(const State& state) {
  std::vector<Record> records;
  if (state.first_module_path) records.push_back({"first", {{"path", *state.first_module_path}}});
  for (const Loaded& loaded : state.modules) records.push_back(record_of(loaded));
  for (const auto& [variable, counts] : state.path_counts) {
    for (const auto& [entry, count] : counts) {
      Record& record = records.emplace_back(Record{"count", {{"in", variable}, {"of", entry}}});
      record.add_number("holders", count.holders);
      record.add_number("priority", count.priority);
    }
  }
  for (const auto& [variable, values] : state.pushed) {
    Record& record = records.emplace_back(Record{"pushed", {{"in", variable}}});
    for (const auto& value : values) record.add(value ? "value" : "unset", value.value_or(""));
  }
  for (const auto& [name, lines] : state.notes) {
    records.emplace_back(Record{"note", {{"name", name}}}).add_all("line", lines);
  }
  return records;
}

Result<State> state_from(std::string_view text) {
  MUSTER_ASSIGN(const std::vector<Record> records, read_records(text, ';'));
  State state;
  for (const Record& record : records) {
    if (record.kind == "module" || record.kind == "inactive") {
      MUSTER_ASSIGN(state.modules.emplace_back(), loaded_from(record));
    } else if (record.kind == "count") {
      state.path_counts[record.text("in")][record.text("of")] = {record.number("holders"), record.number("priority")};
    } else if (record.kind == "pushed") {
      for (const auto& [key, value] : record.fields) {
        if (key != "in")
          state.pushed[record.text("in")].push_back(key == "value" ? std::optional(value) : std::nullopt);
      }
    } else if (record.kind == "note") {
      state.notes[record.text("name")] = record.all("line");
    } else if (record.kind == "first") {
      state.first_module_path = record.text("path");
    }
  }
  return state;
}

}  // namespace

bool Loaded::is_sticky() const { return std::ranges::find(properties, Property{"lmod", "sticky"}) != properties.end(); }

const Loaded* find_among(std::span<const Loaded> modules, const Request& request, Standing standing,
                         Catalogue& catalogue) {
  const auto first_for = [&](const Request& wanted) -> const Loaded* {
    const auto found = std::ranges::find_if(
        modules, [&](const Loaded& loaded) { return loaded.standing == standing && satisfies(loaded.module, wanted); });
    return found == modules.end() ? nullptr : &*found;
  };
  const Loaded* found = first_for(request);
  if (!found && std::ranges::count(modules, standing, &Loaded::standing) > 0) {
    Request resolved = request;
    resolved.name = catalogue.resolve_alias(request.name);
    if (resolved.name != request.name) found = first_for(resolved);
  }
  return found && request.latest && catalogue.find(request) != found->module ? nullptr : found;
}

State state_from_lists(const Environment& environment) {
  State state{.first_module_path = environment.value("MODULEPATH")};
  const std::vector<std::string> names = environment.list("LOADEDMODULES");
  const std::vector<std::string> files = environment.list("_LMFILES_");
  for (std::size_t i = 0; i < names.size() && names.size() == files.size(); ++i) {
    const std::size_t slash = std::min(names[i].rfind('/'), names[i].size());
    const std::string version = names[i].substr(std::min(slash + 1, names[i].size()));
    state.modules.push_back({.module = module_from(names[i].substr(0, slash), version, files[i]), .asked = names[i]});
  }
  return state;
}

Result<State> read_state(const Environment& environment) {
  std::string text;
  for (std::size_t i = 0; const auto piece = environment.get(piece_name(i)); ++i) text += *piece;
  Result<State> own = text.empty() ? state_from_lists(environment) : state_from(text);
  const auto is_current = [&](const State& state) {
    return active_names(state).value_or("") == environment.value("LOADEDMODULES");
  };
  if (!text.empty() && own && is_current(*own)) return own;
  if (std::optional<State> lmods = state_left_by_lmod(environment); lmods && is_current(*lmods)) return *lmods;
  return own ? own : fail_within(piece_name(0) + " is damaged", own.error());
}

void write_lists(const State& state, Environment& environment) {
  environment.set("LOADEDMODULES", active_names(state));
  environment.set("_LMFILES_", active_list(state, [](const Module& module) { return module.file; }));
}

void write_state(const State& state, Environment& environment) {
  write_lists(state, environment);
  const std::string text = write_records(records_of(state), ';');
  std::size_t index = 0;
  for (; index * kPieceSize < text.size(); ++index) {
    environment.set(piece_name(index), text.substr(index * kPieceSize, kPieceSize));
  }
  for (; environment.get(piece_name(index)); ++index) environment.set(piece_name(index), std::nullopt);
}

}  // namespace muster::modules
