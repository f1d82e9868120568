#include "admin/import/slurm_gpus.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "admin/import/slurm_keys.h"
#include "base/hostlist.h"
#include "base/text.h"

namespace muster::admin::importer {
namespace {

constexpr std::int64_t kMostGpus = 1024;
constexpr auto kGresKeys =
    std::to_array<std::string_view>({"NodeName", "Name", "Type", "File", "MultipleFiles", "Count"});

std::string only_gpus(std::string_view kind) {
  return fmt::format("GPUs are the only generic resource, so no host has {}", in_quotes(kind));
}

std::unexpected<Error> too_many(const Setting& setting) {
  return setting.mistake(fmt::format("a host may have {} GPUs", kMostGpus), "give the count for one host");
}

// `slurmd -C` and scontrol add each resource's sockets: "gpu:4(S:0,1)".
std::string without_sockets(std::string_view gres) {
  std::string text;
  for (std::optional rest = gres; rest;) {
    const auto [before, inside] = cut(*rest, '(');
    text += before;
    rest = cut(inside.value_or(""), ')').second;
  }
  return text;
}

// From a list of NAME[:TYPE][:no_consume][:COUNT].
Result<Gpus> declared_in(const Setting& gres, Remarks& remarks) {
  Gpus gpus;
  for (const std::string& resource : split_list(without_sockets(gres.value))) {
    std::vector<std::string_view> parts = split(resource, ':');
    if (!equals_ignoring_case(parts.front(), "gpu")) {
      remarks.add(gres, Fate::kNoEquivalent, only_gpus(parts.front()));
      continue;
    }
    if (std::erase(parts, "no_consume") > 0) remarks.add(gres, Fate::kChanged, "a GPU serves one job at a time");
    const std::optional<std::uint64_t> count = parse_unsigned(parts.back());
    if (count) parts.pop_back();
    if (parts.size() > 2 || parts.back().empty())
      return gres.mistake(in_quotes(resource) + " is not a number of GPUs", "write gpu:COUNT or gpu:TYPE:COUNT");
    if (count.value_or(1) > kMostGpus - gpus.size()) return too_many(gres);
    gpus.insert(gpus.end(), count.value_or(1), parts.size() == 2 ? allowed_name(parts.back(), gres, remarks) : "");
  }
  return gpus;
}

Result<std::vector<std::string>> files_of(const Record& record, Remarks& remarks) {
  std::vector<std::string> files;
  if (const Setting* several = record.find("MultipleFiles")) {
    remarks.warn(*several, Fate::kChanged, "this counts as one whole GPU: Muster does not know MIG slices");
    return std::vector<std::string>(1);
  }
  const Setting* file = record.find("File");
  if (file != nullptr) {
    MUSTER_ASSIGN(files, file->located(expand_hostlist(file->value)));
    if (std::ssize(files) > kMostGpus) return too_many(*file);
  }
  const Setting* count = record.find("Count");
  if (count == nullptr) return files.empty() ? std::vector<std::string>(1) : files;
  MUSTER_ASSIGN(const std::int64_t number, number_in(*count, kMostGpus));
  if (files.empty()) return std::vector<std::string>(number);
  if (number != std::ssize(files))
    remarks.add(*count, Fate::kChanged, fmt::format("File= names {}, and that number was used", files.size()));
  return files;
}

bool same_type(const std::string& declared, const std::string& described) {
  return declared.empty() || equals_ignoring_case(declared, described);
}

Gpus reconcile(const Gpus& declared, const Gpus& described, const Setting& gres, Remarks& remarks) {
  Gpus ordered;
  Gpus left = declared;
  for (const std::string& type : described) {
    const auto match = std::ranges::find_if(left, [&](const std::string& one) { return same_type(one, type); });
    if (match == left.end()) continue;
    ordered.push_back(match->empty() ? type : *match);
    left.erase(match);
  }
  if (!described.empty() && described.size() != declared.size()) {
    remarks.warn(gres, Fate::kChanged,
                 fmt::format("this gives {} GPUs and gres.conf gives {}; {} were written", declared.size(),
                             described.size(), declared.size()));
  }
  if (left.empty()) return ordered;
  if (std::ranges::count(declared, declared.front()) != std::ssize(declared)) {
    remarks.warn(gres, Fate::kChanged,
                 "gres.conf does not say which GPU has which type; put `gpus` in the order of the devices' numbers");
  } else if (described.size() == declared.size()) {
    remarks.add(gres, Fate::kChanged, "gres.conf does not give this type for every GPU; the one here was used");
  }
  return declared;
}

}  // namespace

Result<GresFile> GresFile::read(std::span<const Record> records, Remarks& remarks) {
  GresFile file;
  for (const Record& record : records) MUSTER_TRY(file.read_line(record, remarks));
  return file;
}

Result<> GresFile::read_line(const Record& record, Remarks& remarks) {
  const Setting* name = record.find("Name");
  if (name != nullptr && !equals_ignoring_case(name->value, "gpu")) {
    remarks.add(*name, Fate::kNoEquivalent, only_gpus(name->value));
    return {};
  }
  account_for(record, Section::kGres, kGresKeys, remarks);
  if (name == nullptr) {
    if (record.find("AutoDetect") != nullptr) return {};
    return record.head().mistake("this line of gres.conf has no Name=", "add Name=gpu, or remove the line");
  }
  Line line{.name = *name};
  if (const Setting* type = record.find("Type"); type != nullptr && !type->value.empty())
    line.type = allowed_name(type->value, *type, remarks);
  MUSTER_ASSIGN(line.files, files_of(record, remarks));
  if (const Setting* nodes = record.find("NodeName")) {
    MUSTER_ASSIGN(const std::vector<std::string> hosts, hosts_in(*nodes));
    for (const std::string& host : hosts) by_host_[host].push_back(lines_.size());
  } else {
    for_all_.push_back(lines_.size());
  }
  lines_.push_back(std::move(line));
  return {};
}

Result<std::vector<Gpus>> GresFile::gpus_of(std::span<const std::string> hosts, const Setting& gres, Remarks& remarks) {
  MUSTER_ASSIGN(const Gpus declared, declared_in(gres, remarks));
  std::vector<Gpus> all(hosts.size());
  if (declared.empty()) return all;
  std::map<std::vector<std::size_t>, Gpus> by_lines;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    const std::vector<std::size_t>& own = by_host_[hosts[i]];
    const auto [known, is_new] = by_lines.try_emplace(own);
    if (is_new) {
      std::vector<std::size_t> lines;
      std::ranges::merge(own, for_all_, std::back_inserter(lines));
      known->second = reconcile(declared, describe(lines, gres, remarks), gres, remarks);
    }
    all[i] = known->second;
  }
  return all;
}

Gpus GresFile::describe(const std::vector<std::size_t>& lines, const Setting& gres, Remarks& remarks) {
  struct Device {
    std::string file;
    std::string type;
  };
  std::vector<Device> devices;
  for (const std::size_t index : lines) {
    Line& line = lines_[index];
    line.used = true;
    for (const std::string& file : line.files) devices.push_back({file, line.type});
  }
  if (std::ranges::count(devices, "", &Device::file) == 0)
    std::ranges::stable_sort(devices, host_name_less, &Device::file);

  constexpr std::string_view kNvidia = "/dev/nvidia";
  Gpus types;
  std::vector<std::string> files;
  bool renumbered = false;
  for (const Device& device : devices) {
    renumbered |= device.file.starts_with(kNvidia) && device.file != fmt::format("{}{}", kNvidia, types.size());
    types.push_back(device.type);
    files.push_back(device.file);
  }
  if (renumbered) {
    remarks.warn(gres, Fate::kChanged,
                 fmt::format("gres.conf chooses {}, but Muster gives out a host's first GPUs, from 0 with no gap",
                             compress_hostlist(files)));
  }
  return types;
}

void GresFile::remark_on_unused(Remarks& remarks) const {
  for (const Line& line : lines_) {
    if (!line.used) remarks.add(line.name, Fate::kNotNeeded, "none of this line's hosts has Gres=gpu in slurm.conf");
  }
}

}  // namespace muster::admin::importer
