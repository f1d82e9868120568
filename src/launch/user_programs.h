#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/system.h"
#include "model/job_environment.h"

// Runs a user's programs from a process that has already become that user. All of these block.
namespace muster::launch {

inline constexpr std::string_view kDefaultPath = "/usr/local/bin:/usr/bin:/bin";

// The null-ended list that exec takes; valid while `words` is.
[[nodiscard]] std::vector<char*> pointers_to(std::vector<std::string>& words);

// In the first of these folders, listed as in PATH, that has it. Relative ones are passed over.
[[nodiscard]] std::optional<std::string> find_program_in(std::string_view folders, std::string_view name);

// In this process's PATH, or in the system's usual folders.
[[nodiscard]] std::optional<std::string> find_program(std::string_view name);

// Replaces this process, or returns errno. A bare name is sought in the environment's PATH, then in the current folder.
[[nodiscard]] int execute(std::vector<std::string> command, const Environment& environment,
                          std::span<const ResourceLimit> limits = {});
[[nodiscard]] std::string explain_exec_failure(const std::string& program, int failure);

// What login(1) gives a shell.
[[nodiscard]] Environment bare_login_environment(const Account& account);

// Adds what the user's start-up files export.
[[nodiscard]] Result<> run_login_shell(const Account& account, Environment& environment);

[[nodiscard]] Result<> run_task_prolog(const std::string& program, Environment& environment);

// Obeys a prolog's "export NAME=value" and "unset NAME" lines, and returns the text of its "print" lines.
[[nodiscard]] std::string apply_prolog_output(std::string_view output, Environment& environment);

}  // namespace muster::launch
