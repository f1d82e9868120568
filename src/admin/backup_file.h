#pragma once

#include <string>
#include <vector>

#include "base/files.h"
#include "cli/admin/invocation.h"
#include "store/archive.h"
#include "wire/home.h"

// What `muster backup`, `muster restore` and `muster store` share. A backup is an archive (store/archive.h) and then
// its seal: one line with the backup's format and the archive's SHA-256.
namespace muster::admin {

[[nodiscard]] inline std::string store_path(const wire::Home& home) { return home.state() + "/muster.db"; }

// Refuses the folder of a host that has joined a cluster.
[[nodiscard]] Result<wire::Home> controllers_home();

// Refuses a folder in which no controller has run.
[[nodiscard]] Result<store::Whereabouts> find_store(const wire::Home& home);

[[nodiscard]] Result<Fd> lock_out_controller(const wire::Home& home);

// muster.toml and what is in trust/, named from the cluster's folder.
[[nodiscard]] Result<std::vector<store::ArchivedFile>> read_cluster_files(const wire::Home& home);
[[nodiscard]] bool is_cluster_file(std::string_view name);

// Leaves the archive and its seal in `backup`, synced. That is an empty file, or the archive itself.
[[nodiscard]] Result<> seal(int archive, int backup);

[[nodiscard]] bool has_seal(const std::string& path);

// Checks the seal, and copies the archive to `archive` unless that is negative.
[[nodiscard]] Result<> unseal(const std::string& backup, int archive);

// A private file that is removed again, with whatever SQLite has put beside it, unless it has been renamed.
class Draft {
 public:
  explicit Draft(std::string_view near);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  [[nodiscard]] Result<Fd> create() const;
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

void sync_folder_of(const std::string& path);

// As cli::invoke, for a command whose one operand goes into the settings' `file`.
template <class Settings, class Table>
int invoke_on_file(cli::Arguments arguments, const Table& options, std::string_view summary,
                   Result<> (*body)(const Settings&)) {
  Settings settings;
  const Result<std::vector<std::string>> operands = cli::apply_options(arguments, options, settings);
  if (!operands) return cli::report(operands.error(), 2);
  const std::string usage = std::string(cli::command_name()) + " [OPTION]... FILE";
  if (settings.help) {
    cli::print(cli::format_help(usage, summary, cli::flags_of(options)));
    return 0;
  }
  if (operands->size() != 1 || operands->front().empty() || operands->front() == "-") {
    return cli::report({.code = Errc::kBadValue, .cause = "name one file", .remedy = "usage: " + usage}, 2);
  }
  const Result<std::string> here = operands->front().starts_with('/') ? "" : current_folder();
  if (!here) return cli::report(here.error());
  settings.file = absolute_path(operands->front(), *here);
  const Result<> outcome = body(settings);
  return outcome ? 0 : cli::report(outcome.error());
}

}  // namespace muster::admin
