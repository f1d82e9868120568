#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <set>

#include <fmt/core.h>

#include "admin/backup_file.h"
#include "admin/commands.h"
#include "admin/restore_plan.h"
#include "base/hostlist.h"
#include "base/in_words.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/admin/summary.h"
#include "model/config_file.h"
#include "store/move.h"
#include "store/store.h"

namespace muster::admin {
namespace {

using Files = std::vector<store::ArchivedFile>;

struct RestoreSettings {
  std::string file;
  std::optional<JobId> next_job_id;
  bool no_hold{};
  bool help{};
};

Result<> set_next_job_id(RestoreSettings& settings, std::string_view value) {
  const auto id = parse_unsigned(value, std::uint64_t{1} << 53);  // The most that JSON carries exactly.
  if (!id) return fail(Errc::kBadValue, in_quotes(value) + " is not a job id", "write one as in --next-job-id=50000");
  settings.next_job_id = JobId{*id};
  return {};
}

constexpr auto kRestoreOptions = std::to_array<cli::Option<RestoreSettings>>({
    {{"next-job-id", 0, "ID", "go on from this id, if you know that none as high was used"}, set_next_job_id},
    {{"no-hold", 0, "", "hold no job: the cluster has been down since the backup"},
     cli::turn_on<&RestoreSettings::no_hold>},
    {cli::kHelpFlag, cli::turn_on<&RestoreSettings::help>},
});

// What the admin is told.
struct Summary {
  TimePoint backup_time;
  JobId next_job_id{};
  std::uint64_t waiting{};
  std::uint64_t started{};
  std::vector<std::string> unconfirmed_hosts;  // Nothing tells whether these have been removed since.
  std::string kept_in;
};

const store::ArchivedFile* find(const Files& files, std::string_view name) {
  const auto found = std::ranges::find(files, name, &store::ArchivedFile::name);
  return found == files.end() ? nullptr : &*found;
}

bool same_in_both(const Files& a, const Files& b, std::string_view name) {
  return find(a, name) != nullptr && find(b, name) != nullptr && find(a, name)->bytes == find(b, name)->bytes;
}

Summary summarise(const Snapshot& backup, const Changes& changes, TimePoint backup_time) {
  Summary summary{.backup_time = backup_time, .next_job_id = JobId{std::to_underlying(changes.last_job_id) + 1}};
  for (const Job& job : changes.jobs)
    (job.state == JobState::kPending ? summary.waiting : summary.started) += job.task_count();
  std::set<std::string_view> confirmed;
  for (const Member& member : changes.members) confirmed.insert(member.name);
  for (const Member& member : backup.members) {
    if (!member.removed && !confirmed.contains(member.name)) summary.unconfirmed_hosts.push_back(member.name);
  }
  std::ranges::sort(summary.unconfirmed_hosts, host_name_less);
  return summary;
}

Result<Summary> bring_up_to_date(const Draft& draft, const store::Whereabouts& place, Circumstances circumstances,
                                 const std::string& file) {
  Result<std::unique_ptr<store::Store>> opened = store::open_sqlite(draft.path());
  if (!opened && opened.error().code == Errc::kWrongState) opened.error().remedy = "restore it with that release";
  MUSTER_ASSIGN(const std::unique_ptr<store::Store> restored, std::move(opened));
  MUSTER_ASSIGN(const Snapshot backup, restored->load());
  AuditEntry last;
  MUSTER_TRY(restored->scan_audit(0, std::nullopt, [&](AuditEntry entry) {
    last = std::move(entry);
    return true;
  }));
  circumstances.replaced = store::salvage(place, last);
  MUSTER_ASSIGN(Changes changes, plan_restore(backup, circumstances));
  Summary summary = summarise(backup, changes, circumstances.backup_time);
  changes.audit.push_back({.time = circumstances.now,
                           .uid = ::geteuid(),
                           .host = this_host_name(),
                           .action = fmt::format("restore {}, a backup of {}, and go on from job {}", in_quotes(file),
                                                 format_time(summary.backup_time), summary.next_job_id)});
  MUSTER_TRY(restored->commit(changes));
  return summary;
}

Result<> write_file_in(const std::string& folder, const store::ArchivedFile& file) {
  const std::string path = absolute_path(file.name, folder);
  MUSTER_TRY(make_folders(parent_of(path), 0700));
  return replace_file(path, file.bytes, file.mode & 0777);
}

// A file that is the same is left alone, since it may be a link to where the site keeps it.
Result<> replace_files(const wire::Home& home, const Files& present, const Files& restored,
                       const std::string& kept_in) {
  for (const store::ArchivedFile& file : present) MUSTER_TRY(write_file_in(kept_in, file));
  for (const store::ArchivedFile& file : restored) {
    if (!same_in_both(present, restored, file.name)) MUSTER_TRY(write_file_in(home.path, file));
  }
  for (const store::ArchivedFile& file : present) {
    const std::string path = absolute_path(file.name, home.path);
    if (find(restored, file.name) == nullptr && ::unlink(path.c_str()) != 0)
      return fail_errno("cannot remove " + in_quotes(path));
  }
  return {};
}

// By a link where possible: with no store at all, even for a moment, a controller would begin again from job 1.
Result<> replace_store(const wire::Home& home, const Draft& draft, const std::string& kept_in) {
  const std::string store = store_path(home);
  for (const std::string_view suffix : {"", "-wal", "-shm", "-recent", "-recent-wal", "-recent-shm"}) {
    const std::string from = store + std::string(suffix);
    const std::string to = absolute_path(base_name(from), kept_in);
    if (suffix.empty() && ::link(from.c_str(), to.c_str()) == 0) continue;
    if (::rename(from.c_str(), to.c_str()) != 0 && errno != ENOENT) return fail_errno("cannot move " + in_quotes(from));
  }
  sync_folder_of(kept_in + "/");
  sync_folder_of(store);
  if (::rename(draft.path().c_str(), store.c_str()) != 0) return fail_errno("cannot replace " + in_quotes(store));
  sync_folder_of(store);
  return {};
}

Result<std::string> make_keeping_folder(const wire::Home& home) {
  const std::string stem = home.state() + format_time(current_time(), "/before-restore-%Y%m%dT%H%M%S");
  std::string folder = stem;
  for (int count = 2; ::mkdir(folder.c_str(), 0700) != 0; ++count) {
    if (errno != EEXIST) return fail_errno("cannot create " + in_quotes(folder));
    folder = fmt::format("{}-{}", stem, count);
  }
  return folder;
}

// A database that is lost is a reason to restore, and must not prevent it.
Result<> leave_postgresql(const store::Whereabouts& place) {
  Result<> left = store::vacate(place);
  if (left || left.error().code == Errc::kBusy) return left;
  cli::warn("see that no controller goes on with the store in PostgreSQL, which cannot be marked as replaced: " +
            left.error().cause);
  return {};
}

Result<Summary> put_back(const wire::Home& home, const RestoreSettings& settings) {
  MUSTER_TRY(unseal(settings.file, -1));  // Before anything is made.
  MUSTER_ASSIGN(const Fd lock, lock_out_controller(home));
  MUSTER_TRY(make_folders(home.state(), 0700));
  const Draft draft(store_path(home));
  {
    MUSTER_ASSIGN(const Fd file, draft.create());
    MUSTER_TRY(unseal(settings.file, file.get()));
  }
  MUSTER_ASSIGN(const store::Enclosures enclosed, store::unpack_archive(draft.path()));
  for (const store::ArchivedFile& file : enclosed.files) {
    if (!is_cluster_file(file.name)) return fail(Errc::kBadValue, "it holds the unknown file " + in_quotes(file.name));
  }
  MUSTER_ASSIGN(const Files present, read_cluster_files(home));
  const Circumstances circumstances{.backup_time = enclosed.time,
                                    .now = current_time(),
                                    .same_authority = same_in_both(present, enclosed.files, "trust/authority.crt"),
                                    .hold = !settings.no_hold,
                                    .next_job_id = settings.next_job_id};
  MUSTER_ASSIGN(const store::Whereabouts place, store::Whereabouts::of(home.state()));
  MUSTER_ASSIGN(Summary summary, bring_up_to_date(draft, place, circumstances, settings.file));
  // Closing the store has folded its log in, unless the disk is full.
  if (path_exists(draft.path() + "-wal")) {
    return fail(Errc::kSystem, "cannot finish the new store", "free some space in " + in_quotes(home.state()));
  }

  if (place.in_postgresql()) MUSTER_TRY(leave_postgresql(place));
  MUSTER_ASSIGN(summary.kept_in, make_keeping_folder(home));
  Result<> replaced = replace_files(home, present, enclosed.files, summary.kept_in);
  if (replaced) replaced = replace_store(home, draft, summary.kept_in);
  if (!replaced) {
    return fail(replaced.error().code, replaced.error().cause,
                "mend that and restore again; what has been replaced so far is in " + in_quotes(summary.kept_in));
  }
  if (::rmdir(summary.kept_in.c_str()) == 0) summary.kept_in.clear();
  return summary;
}

void tell(const Summary& summary, bool held, bool belongs_in_postgresql) {
  cli::print(fmt::format("Restored the state of {}. The next job gets the id {}.\n", format_time(summary.backup_time),
                         summary.next_job_id));
  if (held && summary.waiting > 0) {
    cli::print(fmt::format("Held {} that waited then and may have run since. `scontrol release ID` lets one run.\n",
                           counted(summary.waiting, "job")));
  }
  if (summary.started > 0) {
    cli::print(fmt::format("Of {} that ran then, any that is still on its hosts goes on. The others count as lost{}.\n",
                           counted(summary.started, "job"), held ? ", and are held if they are requeued" : ""));
  }
  if (!summary.kept_in.empty()) cli::print(fmt::format("What was here before is in {}.\n", printable(summary.kept_in)));
  if (belongs_in_postgresql)
    cli::print("The restored store is in SQLite. First move it to PostgreSQL with `muster store migrate`.\n");
  cli::print("Start the cluster with `muster up`, and take a new backup.\n");
  if (!summary.unconfirmed_hosts.empty()) {
    cli::warn(
        fmt::format("nothing here tells which of {} were removed after the backup; remove those again with "
                    "`muster hosts remove`",
                    compress_hostlist(summary.unconfirmed_hosts)));
  }
  if (std::cmp_greater(std::to_underlying(summary.next_job_id), INT32_MAX)) {
    cli::warn(
        "job ids are now too large for tools that keep them in 32 bits; if you know the last one that was used, "
        "restore into an empty folder with --next-job-id");
  }
}

Result<> restore_backup(const RestoreSettings& settings) {
  MUSTER_ASSIGN(const wire::Home home, controllers_home());
  const Result<Summary> summary = put_back(home, settings);
  if (!summary) return fail_within("cannot restore " + in_quotes(settings.file), summary.error());
  const Result<Config> config = load_config(home.config());
  tell(*summary, !settings.no_hold, config && !config->postgresql.empty());
  if (!config) {
    cli::warn("mend the restored configuration before `muster up`: " + describe(config.error()));
  }
  return {};
}

}  // namespace

int restore(cli::Arguments arguments) {
  return invoke_on_file(
      arguments, kRestoreOptions,
      "Puts back what `muster backup` wrote, while the cluster is down, and keeps what it replaces.\n"
      "Job ids skip ahead, so that none is used twice. Unfinished jobs are held, since they may have\n"
      "run after the backup.",
      restore_backup);
}

}  // namespace muster::admin
