// The one program behind every command. It goes by the name that it was called by, or else by its first argument.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <vector>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/common/program.h"
#include "cli/submit/for_portal.h"
#include "launch/user_programs.h"

namespace muster::cli {
namespace {

struct Command {
  std::string_view name;
  int (*run)(Arguments);
  std::string_view summary;
};

int become_program(std::vector<std::string> words, Arguments arguments) {
  const Result<std::string> folder = program_folder();
  if (!folder) return report(folder.error());
  words.front() = absolute_path(words.front(), *folder);
  words.insert(words.end(), arguments.begin(), arguments.end());
  ::execv(words.front().c_str(), launch::pointers_to(words).data());
  return report(fail_errno("cannot run " + in_quotes(words.front()), "keep it in the same folder as muster").error());
}

// See admin/commands.h.
int hand_over(Arguments arguments) {
  return become_program({"muster-admin", std::string(*cut(command_name(), ' ').second)}, arguments);
}

int serve_portal(Arguments arguments) { return become_program({"muster-web"}, arguments); }

constexpr auto kOwnCommands = std::to_array<Command>({
    {"why", why, "say why a job waits or ended, and what would start it sooner"},
    {"wait", wait_for_jobs, "wait for jobs to start or end"},
    {"logs", logs, "show or follow a job's output"},
    {"dev", dev, "start or rejoin a workspace: a small job to work in"},
    {"ssh", ssh, "run a shell or command inside a job"},
    {"ssh-config", ssh_config, "print what your laptop's ssh needs to reach your jobs"},
    {"keys", keys, "register your public key for every host"},
    {"forward", forward, "reach a server that runs in a job"},
    {"resize", resize, "change how many GPUs an elastic job has"},
    {"quota", quota, "show your standing, or ask for more GPUs"},
    {"access", account_access, "ask to join an account, or decide who does"},
    {"usage", usage_report, "show device-hours by user and account"},
    {"top", top, "watch the cluster, a host or a job"},
    {"gpus", gpus, "show which GPUs are free, and who has the rest"},
    {"report", report_job, "compare what a job asked for with what it used"},
    {"web", serve_portal, "serve the portal and the API, or print a link that logs you in"},
    {"token", hand_over, "make, list and revoke tokens for the API"},
    {"devices", hand_over, "list this host's accelerators and RDMA ports"},
    {"up", up, "start a cluster on this host"},
    {"down", down, "stop it"},
    {"status", status, "show whether it is up, and what it has"},
    {"config", config, "check the configuration file"},
    {"reload", reload, "apply the configuration file without a restart"},
    {"init", hand_over, "open the cluster to other hosts"},
    {"invite", invite, "print the line with which a host joins"},
    {"join", hand_over, "make this host part of a cluster"},
    {"pilots", hand_over, "run your jobs at a Slurm site through pilot jobs, or list those"},
    {"hosts", hosts, "list hosts, or remove some"},
    {"doctor", hand_over, "check that this host is fit to run jobs"},
    {"sshd", hand_over, "have this host's sshd take registered keys, and admit users only to their jobs"},
    {"import", hand_over, "translate slurm.conf, or Deep Learning Impact's variables"},
    {"simulate", hand_over, "replay a trace or the history under a policy"},
    {"notices", notices, "list mail and webhook posts that wait, or send a trial"},
    {"backup", hand_over, "copy the cluster's state to a file"},
    {"restore", hand_over, "put such a copy back"},
    {"store", hand_over, "move the cluster between SQLite and PostgreSQL"},
    {"audit", audit, "show what admins have done"},
});

constexpr auto kSlurmCommands = std::to_array<Command>({
    {"sbatch", sbatch, "submit a script"},
    {"srun", srun, "run a command in a job"},
    {"salloc", salloc, "get resources for a shell or command"},
    {"sattach", sattach, "attach to the streams of a running step"},
    {"squeue", squeue, "list jobs"},
    {"sinfo", sinfo, "list hosts and partitions"},
    {"scancel", scancel, "cancel or signal jobs"},
    {"scontrol", scontrol, "show and change jobs, hosts and partitions"},
    {"sacct", sacct, "show the history of jobs"},
    {"sstat", sstat, "show what a running job's steps are using"},
    {"sacctmgr", sacctmgr, "list accounts, their users and QOS"},
    {"sshare", sshare, "show shares and usage"},
    {"sprio", sprio, "show what the priorities of waiting jobs are made of"},
});

constexpr auto kInnerCommands = std::to_array<Command>({
    {"print-login-environment", print_login_environment, ""},
    {"print-batch-request", print_batch_request, ""},
});

const Command* find(std::span<const Command> commands, std::string_view name) {
  const auto found = std::ranges::find(commands, name, &Command::name);
  return found == commands.end() ? nullptr : &*found;
}

void print_help() {
  print(
      "Usage: muster COMMAND [ARGUMENT]...\nRuns a shared GPU cluster. Each command has its own "
      "--help.\n\nCommands:\n");
  for (const Command& command : kOwnCommands) print(fmt::format("  {:12}{}\n", command.name, command.summary));
  print("\nSlurm's commands, which also run under their own names:\n");
  for (const Command& command : kSlurmCommands) print(fmt::format("  {:12}{}\n", command.name, command.summary));
}

int refuse(std::string_view word) {
  std::vector<std::string_view> names;
  names.reserve(kOwnCommands.size() + kSlurmCommands.size());
  for (const Command& command : kOwnCommands) names.push_back(command.name);
  for (const Command& command : kSlurmCommands) names.push_back(command.name);
  const auto near = word == "sreport" ? "usage" : nearest(word, names);
  return report({.code = Errc::kBadValue,
                 .cause = fmt::format("there is no command {}", in_quotes(word)),
                 .remedy = near ? fmt::format("did you mean {}?", *near) : "`muster --help` lists them"},
                2);
}

int dispatch(Arguments words) {
  if (find(kSlurmCommands, base_name(words.front())) == nullptr) words = words.subspan(1);
  const std::string_view word = words.empty() ? "--help" : base_name(words.front());
  if (const Command* command = find(kSlurmCommands, word)) {
    set_command_name(word);
    return command->run(words.subspan(1));
  }
  if (const Command* command = find(kOwnCommands, word)) {
    set_command_name(fmt::format("muster {}", word));
    return command->run(words.subspan(1));
  }
  if (const Command* command = find(kInnerCommands, word)) return command->run(words.subspan(1));
  if (word == "--version" || word == "-V" || word == "version") {
    print(fmt::format("muster {}\n", version()));
  } else if (word == "--help" || word == "-h" || word == "help") {
    print_help();
  } else {
    return refuse(words.front());
  }
  return 0;
}

}  // namespace
}  // namespace muster::cli

int main(int argc, char** argv) {
  return muster::cli::run_program(std::vector<std::string>(argv, argv + argc), muster::cli::dispatch);
}
