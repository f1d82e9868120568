#include "admin/import/from_environment.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "admin/import/toml_text.h"
#include "base/limits.h"
#include "base/text.h"
#include "model/config_entry.h"

namespace muster::admin::importer {
namespace {

constexpr auto kVariables = std::to_array<std::string_view>(
    {"CLUSTERADMIN", "DLI_SHARED_FS", "DLI_DATA_FS", "DLI_RESULT_FS", "DLI_CONDA_HOME", "EGOCOMPUTEHOST",
     "DLI_RDMA_ENABLE", "DLI_RDMA_DEVICE_NAME", "DLI_RDMA_DEVICE_PORT", "DLI_RDMA_BUFFER_SIZE"});
constexpr Mebibytes kUsualBuffer{1024};
constexpr std::uint64_t kMostPorts = 255;

Result<bool> is_switched_on(const Setting* variable) {
  const std::string value = variable != nullptr ? to_lower(variable->value) : "n";
  if (value == "y" || value == "yes" || value == "true" || value == "on" || value == "1") return true;
  if (value == "n" || value == "no" || value == "false" || value == "off" || value == "0") return false;
  return variable->mistake(in_quotes(variable->value) + " is neither Y nor N", "set it to one of those");
}

// Empty if it is not set. Without needless slashes and dots, so that one folder has one spelling.
Result<std::string> folder_in(const Setting* variable) {
  if (variable == nullptr) return std::string();
  const std::string& value = variable->value;
  if (!value.starts_with('/') || value.size() > limits::kPathBytes || printable(value) != value)
    return variable->mistake(in_quotes(value) + " is not a full path",
                             "start it with /, and use no control characters");
  std::string path;
  for (const std::string_view part : split(value, '/')) {
    if (!part.empty() && part != ".") path += fmt::format("/{}", part);
  }
  return path.empty() ? "/" : path;
}

Result<Mebibytes> buffer_in(const Setting* variable) {
  if (variable == nullptr) return kUsualBuffer;
  const std::optional<std::uint64_t> bytes = parse_unsigned(variable->value);
  if (bytes && *bytes < limits::kMebibyte) {
    return variable->mistake(fmt::format("{} has no unit, and as bytes it is under 1 MiB", *bytes),
                             "add the unit that you mean, as in 1G or 512M");
  }
  MUSTER_ASSIGN(const Mebibytes size,
                variable->located(parse_memory(bytes ? fmt::format("{}K", (*bytes - 1) / 1024 + 1) : variable->value)));
  if (size.value == 0) return variable->mistake("the buffer is empty", "give a size such as 1G, or unset it");
  return size;
}

class VariableReader {
 public:
  explicit VariableReader(const Environment& environment) {
    for (const auto& [name, value] : environment) {
      if (std::ranges::count(kVariables, name) > 0) {
        keep({name, std::string(trim(value))}, value);
      } else if (name.starts_with("DLI_")) {
        // Its value may be a secret.
        const auto near = nearest(name, kVariables);
        remarks_.add(
            {{},
             name,
             Fate::kNoEquivalent,
             near ? fmt::format("this variable is not read; did you mean {}?", *near) : "this variable is not read"});
      }
    }
  }

  Result<Translation> translate(const std::vector<std::string>& rdma_hosts) && {
    if (variables_.empty()) {
      return fail(Errc::kNotFound, "none of Deep Learning Impact's variables is set",
                  "export CLUSTERADMIN, DLI_SHARED_FS and the others in this shell; sudo drops them unless given -E");
    }
    for (const std::string_view required : {"CLUSTERADMIN", "DLI_SHARED_FS"}) {
      if (find(required) != nullptr) continue;
      remarks_.add({{},
                    std::string(required),
                    Fate::kChanged,
                    "IBM's installer requires this, but it has no value, so no host is checked for it",
                    true});
    }
    MUSTER_ASSIGN(const std::string admin, admin_table());
    MUSTER_ASSIGN(const std::string folders, folders_table());
    MUSTER_ASSIGN(const std::string rdma, rdma_table(rdma_hosts));
    return Translation{heading() + admin + folders + rdma, std::move(remarks_)};
  }

 private:
  void keep(Setting variable, std::string_view written) {
    if (variable.value.empty()) {
      remarks_.add(variable, Fate::kNotNeeded, "it is empty, which counts as unset");
      return;
    }
    if (variable.value != written)
      remarks_.add(variable, Fate::kChanged, "blanks or a Windows line end around the value were removed");
    variables_.push_back(std::move(variable));
  }

  [[nodiscard]] const Setting* find(std::string_view name) const {
    const auto found = std::ranges::find(variables_, name, &Setting::key);
    return found == variables_.end() ? nullptr : &*found;
  }

  [[nodiscard]] std::string heading() const {
    std::string text = toml_comment("Imported from Deep Learning Impact's variables. `muster doctor` checks a host.");
    for (const std::string_view name : kVariables) {
      if (const Setting* variable = find(name)) text += toml_comment("  " + variable->text());
    }
    return text;
  }

  Result<std::string> admin_table() {
    const Setting* admin = find("CLUSTERADMIN");
    if (admin == nullptr) return std::string();
    const auto [name, domain] = cut(admin->value, '@');
    if (!is_name(name) || (domain && !is_name(*domain)))
      return admin->mistake(in_quotes(admin->value) + " is not the name of an account", "give a login name");
    remarks_.add(*admin, Fate::kChanged,
                 "hosts must have the account; to let it manage jobs, add it to [cluster] admins");
    TomlTable table("[[requirements]]");
    table.comment("Every host has this account, with the same uid.");
    table.set("admin", toml_string(admin->value));
    return table.text();
  }

  Result<std::string> folders_table() {
    const Setting* role = find("EGOCOMPUTEHOST");
    MUSTER_ASSIGN(const bool compute, is_switched_on(role));
    MUSTER_ASSIGN(const std::string conda, folder_in(find("DLI_CONDA_HOME")));
    MUSTER_ASSIGN(const std::vector<std::string> folders, folder_entries());
    if (role != nullptr) {
      remarks_.add(
          *role, Fate::kChanged,
          compute ? "the folders are required of compute hosts; a host becomes one by `muster invite --role compute`"
                  : "the folders are required of every host; `muster invite --role` gives a host its role");
    }
    if (conda.empty() && folders.empty()) return std::string();
    TomlTable table("[[requirements]]");
    if (compute) {
      table.comment("The variables were a compute host's. Remove `role` if login hosts need these too.");
      table.set("role", toml_string("compute"));
    }
    if (!conda.empty()) table.set("conda_home", toml_string(conda));
    if (!folders.empty()) table.set("folders", toml_list(folders));
    return table.text();
  }

  Result<std::vector<std::string>> folder_entries() {
    const Setting* results_variable = find("DLI_RESULT_FS");
    MUSTER_ASSIGN(const std::string shared, folder_in(find("DLI_SHARED_FS")));
    MUSTER_ASSIGN(const std::string data, folder_in(find("DLI_DATA_FS")));
    MUSTER_ASSIGN(const std::string results, folder_in(results_variable));
    if (!results.empty() && results == shared) {
      return results_variable->mistake("it is the same folder as DLI_SHARED_FS, but must be on another mount",
                                       "name a folder on another filesystem, or unset it");
    }
    if (!shared.empty() && results.starts_with(shared + "/")) {
      remarks_.warn(*results_variable, Fate::kChanged,
                    "it is inside DLI_SHARED_FS, so every host will be drained unless it is a mount of its own");
    }
    // One folder may serve two purposes, and then has the rules of both.
    std::vector<std::string> entries;
    for (const std::string& path : {shared, data, results}) {
      if (path.empty()) continue;
      std::string entry = "{ path = " + toml_string(path);
      if (path == data) entry += R"(, type = "nfs4")";
      if (path == shared) entry += R"(, access = "rwx")";
      if (path == results && !shared.empty()) entry += fmt::format(", apart_from = [{}]", toml_string(shared));
      entry += " }";
      if (std::ranges::count(entries, entry) == 0) entries.push_back(std::move(entry));
    }
    return entries;
  }

  Result<std::string> rdma_table(const std::vector<std::string>& hosts) {
    const Setting* enable = find("DLI_RDMA_ENABLE");
    const Setting* device = find("DLI_RDMA_DEVICE_NAME");
    const Setting* port = find("DLI_RDMA_DEVICE_PORT");
    const Setting* buffer = find("DLI_RDMA_BUFFER_SIZE");
    MUSTER_ASSIGN(const bool enabled, is_switched_on(enable));
    if (!enabled) {
      for (const Setting* unused : {enable, device, port, buffer}) {
        if (unused != nullptr) remarks_.add(*unused, Fate::kNotNeeded, "RDMA is off unless DLI_RDMA_ENABLE is Y");
      }
      return std::string();
    }
    if (device == nullptr) {
      return enable->mistake("RDMA is on, but DLI_RDMA_DEVICE_NAME is not set",
                             "set that to a device in /sys/class/infiniband, such as mlx5_0");
    }
    const std::string& name = device->value;
    if (!is_name(name)) return device->mistake(in_quotes(name) + " is not a device's name", "give one such as mlx5_0");
    const std::uint64_t number = port != nullptr ? parse_unsigned(port->value, kMostPorts).value_or(0) : 1;
    if (number == 0)
      return port->mistake(in_quotes(port->value) + " is not a device's port", fmt::format("give 1 to {}", kMostPorts));
    MUSTER_ASSIGN(const Mebibytes size, buffer_in(buffer));
    TomlTable table("[[requirements]]");
    table.comment("RDMA is set for each host. Add those with the same device and port to `hosts`.");
    table.set("hosts", toml_hostlist(hosts));
    table.set("rdma",
              fmt::format("{{ device = {}, port = {}, buffer = {} }}", toml_string(name), number, toml_memory(size)));
    return table.text();
  }

  std::vector<Setting> variables_;
  Remarks remarks_;
};

}  // namespace

Result<Translation> from_environment(const Environment& environment, const std::vector<std::string>& rdma_hosts) {
  return VariableReader(environment).translate(rdma_hosts);
}

}  // namespace muster::admin::importer
