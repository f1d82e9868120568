#include <array>

#include <fmt/core.h>

#include "admin/backup_file.h"
#include "admin/commands.h"
#include "base/in_words.h"
#include "base/text.h"
#include "model/config_file.h"
#include "store/move.h"

namespace muster::admin {
namespace {

struct StoreSettings {
  bool help{};
};

constexpr auto kStoreOptions = std::to_array<cli::Option<StoreSettings>>({
    {cli::kHelpFlag, cli::turn_on<&StoreSettings::help>},
});

constexpr std::string_view kStoreUsage = "muster store [OPTION]... migrate";
constexpr std::string_view kStoreSummary =
    "Moves the cluster's jobs and history to the store that muster.toml names: to PostgreSQL if its\n"
    "[store] table has postgresql = \"host=HOST dbname=NAME user=ROLE\", and otherwise to SQLite.\n"
    "Stop the controllers first; running jobs go on. The copy is verified row by row, and the\n"
    "original is kept.";

Result<> explain_staying(const store::Whereabouts& place, const Config& config) {
  if (place.has_file) {
    cli::print(
        "Nothing was moved: the store is in SQLite, as muster.toml says. To move it to PostgreSQL, first add there:\n\n"
        "    [store]\n    postgresql = \"host=HOST dbname=NAME user=ROLE\"\n");
    return {};
  }
  if (place.signpost->target != config.postgresql) {
    return fail(Errc::kWrongState,
                fmt::format("the store is in another PostgreSQL, at \"{}\"", printable(place.signpost->target)),
                "copy it with pg_dump; or take [store] out and migrate, then put it back and migrate again");
  }
  cli::print(
      "Nothing was moved: the store is in PostgreSQL, as muster.toml says. To move it to SQLite, first take [store] "
      "out.\n");
  return {};
}

Result<> migrate_store() {
  MUSTER_ASSIGN(const wire::Home home, controllers_home());
  MUSTER_TRY(find_store(home));  // Before anything is made.
  MUSTER_ASSIGN(const Fd lock, lock_out_controller(home));
  MUSTER_ASSIGN(const store::Whereabouts place, find_store(home));
  MUSTER_ASSIGN(const Config config, load_config(home.config()));
  if (place.has_file == config.postgresql.empty()) return explain_staying(place, config);

  const Result<store::Moved> moved = place.has_file
                                         ? store::move_to_postgresql(place, config.postgresql, config.settings.name)
                                         : store::move_to_sqlite(place);
  if (!moved) return fail_within("the cluster has not moved", moved.error());
  for (const std::string& warning : moved->warnings) cli::warn(warning);
  cli::print(
      fmt::format("Moved the cluster to {}, and verified {}.\nThe original is {}; nothing uses it now.\n"
                  "Start the cluster with `muster up`.\n",
                  place.has_file ? "PostgreSQL" : "SQLite", counted(moved->rows, "row"), printable(moved->original)));
  return {};
}

}  // namespace

int store_command(cli::Arguments arguments) {
  StoreSettings settings;
  const Result<std::vector<std::string>> operands = cli::apply_options(arguments, kStoreOptions, settings);
  if (!operands) return cli::report(operands.error(), 2);
  if (settings.help) {
    cli::print(cli::format_help(kStoreUsage, kStoreSummary, cli::flags_of(kStoreOptions)));
    return 0;
  }
  if (*operands != std::vector<std::string>{"migrate"}) {
    return cli::report({.code = Errc::kBadValue,
                        .cause = "its one command is migrate, which takes its destination from [store] in muster.toml",
                        .remedy = fmt::format("usage: {}", kStoreUsage)},
                       2);
  }
  const Result<> outcome = migrate_store();
  return outcome ? 0 : cli::report(outcome.error());
}

}  // namespace muster::admin
