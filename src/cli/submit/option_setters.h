#pragma once

#include <string_view>

#include "cli/submit/failure.h"
#include "cli/submit/job_options.h"

// What the rows of the option table do.
namespace muster::cli {

struct Given {
  std::string_view option;  // Its long name.
  std::string_view value;   // Empty if there was none.
};

using Setter = Checked<> (*)(JobOptions&, Given);

// These let a row name a field of any part of the options by its own type: &Resources::tasks.
// clang-format off
template <class T> T& field(JobOptions& options, T JobOptions::* member) { return options.*member; }
template <class T> T& field(JobOptions& options, T Submit::* member) { return options.submit.*member; }
template <class T> T& field(JobOptions& options, T JobSpec::* member) { return options.spec().*member; }
template <class T> T& field(JobOptions& options, T Resources::* member) { return options.resources().*member; }
template <class T> T& field(JobOptions& options, T Streams::* member) { return options.spec().streams.*member; }
template <class T> T& field(JobOptions& options, T StepOptions::* member) { return options.step.*member; }
// clang-format on

// "Invalid --time specification: ..."
[[nodiscard]] std::unexpected<Failure> invalid(Given given, Error error, int status = kBadOptionStatus);

[[nodiscard]] Checked<std::uint32_t> read_count(Given given, std::uint32_t least);

// Keeps the option with the job, to be shown.
Checked<> record(JobOptions& options, Given given);

template <auto Member, bool Value = true>
Checked<> set_flag(JobOptions& options, Given) {
  field(options, Member) = Value;
  return {};
}

template <auto Member>
Checked<> set_text(JobOptions& options, Given given) {
  field(options, Member) = std::string(given.value);
  return {};
}

template <auto Member, std::uint32_t Least = 1>
Checked<> set_count(JobOptions& options, Given given) {
  MUSTER_ASSIGN(field(options, Member), read_count(given, Least));
  return {};
}

template <auto Member, auto Parse, int Status = kBadOptionStatus>
Checked<> set_parsed(JobOptions& options, Given given) {
  auto value = Parse(given.value);
  if (!value) return invalid(given, std::move(value).error(), Status);
  field(options, Member) = *std::move(value);
  return {};
}

template <auto Member>
Checked<> set_date(JobOptions& options, Given given) {
  Result<TimePoint> time = parse_date_time(given.value, options.now, Tense::kFuture);
  if (!time) return invalid(given, std::move(time).error());
  field(options, Member) = *time;
  return {};
}

template <auto Member, DeviceScope Scope>
Checked<> set_gpus(JobOptions& options, Given given) {
  MUSTER_ASSIGN(field(options, Member), parse_gpus(given.value, Scope));
  // The request cannot tell --gpus-per-node from --gres, and the job's variables must.
  if (Scope == DeviceScope::kPerNode) options.spec().record(given.option, given.value);
  return {};
}

template <MemoryScope Scope>
Checked<> set_memory(JobOptions& options, Given given) {
  Result<Mebibytes> amount = parse_memory(given.value);
  if (!amount) return invalid(given, std::move(amount).error());
  options.resources().memory = {.scope = Scope, .amount = *amount};
  return {};
}

Checked<> add_mail_types(JobOptions& options, Given given);
Checked<> set_array(JobOptions& options, Given given);
Checked<> set_cpus_per_gpu(JobOptions& options, Given given);
Checked<> set_cpus_per_task(JobOptions& options, Given given);
Checked<> set_distribution(JobOptions& options, Given given);
Checked<> set_exclusive(JobOptions& options, Given given);
Checked<> set_gpu_binding(JobOptions& options, Given given);
Checked<> set_mpi(JobOptions& options, Given given);
Checked<> set_gres(JobOptions& options, Given given);
Checked<> set_kill_command(JobOptions& options, Given given);
Checked<> set_nodes(JobOptions& options, Given given);
Checked<> set_partitions(JobOptions& options, Given given);
Checked<> set_timeout_requeues(JobOptions& options, Given given);
Checked<> set_tres_per_task(JobOptions& options, Given given);

// For options that are only recorded, but whose mistakes scripts expect to hear of.
Checked<> record_hint(JobOptions& options, Given given);
Checked<> record_size(JobOptions& options, Given given);
Checked<> record_sockets(JobOptions& options, Given given);

}  // namespace muster::cli
