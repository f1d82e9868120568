// Scripts to start from: the user's, the site's and a few of Muster's own.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include "base/files.h"
#include "base/saved_text.h"
#include "base/text.h"
#include "cli/submit/batch_script.h"
#include "web/api/call.h"
#include "web/api/values.h"

namespace muster::web::api {
namespace {

constexpr std::string_view kTemplateEnding = ".sbatch";
constexpr std::size_t kTemplateBytes = std::size_t{64} * 1024;
constexpr std::size_t kTemplateNameBytes = 100;
constexpr std::size_t kTemplatesInFolder = 200;

constexpr auto kBuiltInTemplates = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"CPU job", R"(#!/bin/bash
# One program on one CPU.
#SBATCH --job-name=hello
#SBATCH --time=0:10:00

echo "Hello from $SLURMD_NODENAME"
)"},
    {"GPU job", R"(#!/bin/bash
# One program on one GPU.
#SBATCH --job-name=train
#SBATCH --gpus=1
#SBATCH --time=1:00:00

python3 train.py
)"},
    {"Array", R"(#!/bin/bash
# The same script for each of ten indices, four at a time.
#SBATCH --job-name=sweep
#SBATCH --array=0-9%4
#SBATCH --time=0:10:00

echo "This is task $SLURM_ARRAY_TASK_ID"
)"},
    {"Several hosts", R"(#!/bin/bash
# One task on each of two hosts.
#SBATCH --job-name=parallel
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --time=0:10:00

srun hostname
)"},
});

std::string own_templates(const Call& call) { return call.worker().account.home + "/.config/muster/templates"; }

std::string_view first_comment(std::string_view script) {
  for (const std::string_view line : split(script, '\n')) {
    if (line.starts_with("# ")) return trim(line.substr(2));
    if (!line.starts_with('#') && !trim(line).empty()) break;
  }
  return {};
}

Json template_json(std::string_view name, std::string_view origin, std::string_view script) {
  return {{"name", name}, {"description", first_comment(script)}, {"origin", origin}, {"script", script}};
}

std::vector<std::string> template_names(const std::string& folder) {
  std::vector<std::string> names = list_folder(folder);
  std::erase_if(names,
                [](const std::string& name) { return name.starts_with('.') || !name.ends_with(kTemplateEnding); });
  for (std::string& name : names) name.resize(name.size() - kTemplateEnding.size());
  std::ranges::sort(names);
  return names;
}

std::string template_file(const std::string& folder, std::string_view name) {
  return fmt::format("{}/{}{}", folder, name, kTemplateEnding);
}

// Of two with one name, the first that is added counts.
struct Shelf {
  Json templates = Json::array();
  std::vector<std::string> warnings;
  std::set<std::string, std::less<>> names;

  void add(std::string_view name, std::string_view origin, std::string_view script) {
    if (names.emplace(name).second) templates.push_back(template_json(name, origin, script));
  }

  void add_folder(const std::string& folder, std::string_view origin) {
    std::vector<std::string> found = template_names(folder);
    if (found.size() > kTemplatesInFolder) {
      warnings.push_back(fmt::format("only the first {} templates in {} are listed", kTemplatesInFolder, folder));
      found.resize(kTemplatesInFolder);
    }
    for (const std::string& name : found) {
      if (Result<std::string> bytes = read_file(template_file(folder, name), kTemplateBytes)) {
        add(name, origin, clean_saved_text(*std::move(bytes)).text);
      } else {
        warnings.push_back(bytes.error().cause);
      }
    }
  }
};

Result<> list_templates(Call& call) {
  Shelf shelf;
  shelf.add_folder(own_templates(call), "user");
  shelf.add_folder(call.worker().home.path + "/templates", "site");
  for (const auto& [name, script] : kBuiltInTemplates) shelf.add(name, "built-in", script);
  return call.reply({{"templates", std::move(shelf.templates)}, {"warnings", shelf.warnings}});
}

Result<std::string> template_name(Call& call) {
  std::string name = call.exchange().parameter("name");
  if (!name.empty() && name.size() <= kTemplateNameBytes && !name.starts_with('.') && !name.contains('/') &&
      printable(name) == name) {
    return name;
  }
  return fail(Errc::kBadValue, in_quotes(name) + " cannot be a template's name",
              fmt::format("use up to {} bytes, with no '/' and no '.' at the start", kTemplateNameBytes));
}

Result<> save_template(Call& call) {
  MUSTER_ASSIGN(const std::string name, template_name(call));
  MUSTER_ASSIGN(const Json body, call.body({"script"}));
  MUSTER_ASSIGN(std::string text, required_word(body, "script"));
  MUSTER_ASSIGN(const cli::BatchScript script, cli::parse_batch_script(std::move(text)));
  const std::string folder = own_templates(call);
  const std::string file = template_file(folder, name);
  if (script.text.size() > kTemplateBytes ||
      (!path_exists(file) && template_names(folder).size() >= kTemplatesInFolder)) {
    return fail(Errc::kTooLarge,
                fmt::format("a user may have {} templates of {} bytes", kTemplatesInFolder, kTemplateBytes),
                "keep this script as an ordinary file");
  }
  MUSTER_TRY(make_folders(folder, 0700));
  MUSTER_TRY(replace_file(file, script.text, 0600));
  return call.reply(template_json(name, "user", script.text));
}

Result<> delete_template(Call& call) {
  MUSTER_ASSIGN(const std::string name, template_name(call));
  if (::unlink(template_file(own_templates(call), name).c_str()) == 0) return call.reply_empty();
  return fail_errno("cannot delete the template " + in_quotes(name), "only those that you have saved can be deleted");
}

constexpr auto kTemplateRoutes = std::to_array<Route>({
    {"GET", "/templates", list_templates},
    {"PUT", "/templates/{name}", save_template},
    {"DELETE", "/templates/{name}", delete_template},
});

}  // namespace

std::span<const Route> template_routes() { return kTemplateRoutes; }

}  // namespace muster::web::api
