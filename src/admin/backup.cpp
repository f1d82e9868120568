#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include <fmt/core.h>

#include "admin/backup_file.h"
#include "admin/commands.h"
#include "base/system.h"
#include "base/text.h"
#include "wire/client.h"

namespace muster::admin {
namespace {

struct BackupSettings {
  std::string file;
  bool force{};
  bool help{};
};

constexpr auto kBackupOptions = std::to_array<cli::Option<BackupSettings>>({
    {{"force", 0, "", "replace FILE if it is an earlier backup, once the new one is whole"},
     cli::turn_on<&BackupSettings::force>},
    {cli::kHelpFlag, cli::turn_on<&BackupSettings::help>},
});

std::unexpected<Error> exists_already() {
  return fail(Errc::kWrongState, "it exists already", "choose another name, or add --force");
}

// A slip of the hand must not replace the store itself, or a device.
Result<> check_destination(const BackupSettings& settings) {
  struct stat about{};
  if (::lstat(settings.file.c_str(), &about) != 0) return {};
  if (!S_ISREG(about.st_mode)) return fail(Errc::kBadValue, "it is not a plain file", "name a new file");
  if (!settings.force) return exists_already();
  if (about.st_size == 0 || has_seal(settings.file)) return {};
  return fail(Errc::kWrongState, "it is something other than a backup", "choose another name, or remove it first");
}

Result<> put_in_place(const Draft& draft, const BackupSettings& settings) {
  const char* from = draft.path().c_str();
  const char* to = settings.file.c_str();
  // NFS knows no RENAME_NOREPLACE, but a link does not replace either.
  const bool placed = ::renameat2(AT_FDCWD, from, AT_FDCWD, to, settings.force ? 0 : RENAME_NOREPLACE) == 0 ||
                      (errno == EINVAL && ::link(from, to) == 0);
  if (!placed) return errno == EEXIST ? exists_already() : fail_errno("cannot give the file its name");
  sync_folder_of(settings.file);
  return {};
}

bool others_can_alter(const std::string& folder) {
  struct stat about{};
  if (::lstat(folder.c_str(), &about) != 0 || !S_ISDIR(about.st_mode)) return true;
  if ((about.st_uid != 0 && about.st_uid != ::geteuid()) || (about.st_mode & (S_IWGRP | S_IWOTH))) return true;
  return folder != "/" && others_can_alter(parent_of(folder));
}

// SQLite opens its file and its journal by name. Where someone else could put their own under those names, and be
// handed the keys, the archive is made beside the store and then copied.
Result<> fill(const Draft& draft, const Fd& file, const store::Whereabouts& place,
              const store::Enclosures& enclosures) {
  if (!others_can_alter(parent_of(draft.path()))) {
    MUSTER_TRY(store::write_archive(place, draft.path(), enclosures));
    return seal(file.get(), file.get());
  }
  const Draft staged(place.file());
  MUSTER_ASSIGN(const Fd archive, staged.create());
  if (const Result<> made = store::write_archive(place, staged.path(), enclosures); !made) {
    return fail_within("while making it in " + in_quotes(place.folder), made.error());
  }
  return seal(archive.get(), file.get());
}

Result<> write_backup(const wire::Home& home, const store::Whereabouts& place, const BackupSettings& settings) {
  MUSTER_TRY(check_destination(settings));
  store::Enclosures enclosures{.time = current_time()};
  MUSTER_ASSIGN(enclosures.files, read_cluster_files(home));
  const Draft draft(settings.file);
  MUSTER_ASSIGN(const Fd file, draft.create());
  MUSTER_TRY(fill(draft, file, place, enclosures));
  return put_in_place(draft, settings);
}

Result<> add_to_audit(const wire::Home& home, const store::Whereabouts& place, std::string action) {
  Result<wire::Client> client = wire::Client::connect(home, Milliseconds{0});
  if (!client) {
    return store::append_to_audit(
        place, {.time = current_time(), .uid = ::geteuid(), .host = this_host_name(), .action = std::move(action)});
  }
  MUSTER_TRY(client->call(NoteAction{std::move(action)}));
  return {};
}

Result<> back_up(const BackupSettings& settings) {
  MUSTER_ASSIGN(const wire::Home home, controllers_home());
  MUSTER_ASSIGN(const store::Whereabouts place, find_store(home));
  if (const Result<> written = write_backup(home, place, settings); !written) {
    return fail_within("cannot back up to " + in_quotes(settings.file), written.error());
  }
  if (const Result<> noted = add_to_audit(home, place, "back up to " + in_quotes(settings.file)); !noted) {
    cli::warn("the backup is whole, but is not in the audit log: " + noted.error().cause);
  }
  cli::print(fmt::format("Wrote {}. Keep it private: it holds users' scripts and environments{}.\n",
                         printable(settings.file), path_exists(home.trust()) ? ", and the cluster's keys" : ""));
  return {};
}

}  // namespace

int backup(cli::Arguments arguments) {
  return invoke_on_file(arguments, kBackupOptions,
                        "Copies the cluster's jobs, history, hosts, configuration and keys into one private file.\n"
                        "The cluster may be up, and is not held up.",
                        back_up);
}

}  // namespace muster::admin
