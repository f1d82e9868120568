#include "devices/source.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "launch/user_programs.h"

namespace muster::devices {
namespace {

bool is_brand(std::string_view word) {
  constexpr auto kBrands =
      std::to_array<std::string_view>({"nvidia", "tesla", "geforce", "quadro", "amd", "instinct", "radeon", "ipu"});
  return std::ranges::find(kBrands, word) != kBrands.end();
}

// The words from such a one on tell how a model is packaged.
bool is_packaging(std::string_view word) {
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"sxm", "pcie", "hbm", "nvl", "oam", "generation", "server", "workstation", "laptop", "max", "with", "mig"});
  return (is_digit(word.front()) && word.ends_with("gb")) ||
         std::ranges::any_of(kStarts, [&](std::string_view start) { return word.starts_with(start); });
}

}  // namespace

std::vector<std::string> Machine::nodes(std::initializer_list<std::string_view> names) const {
  std::vector<std::string> paths;
  for (const std::string_view name : names) {
    if (std::string path = fmt::format("{}/dev/{}", sysroot, name); path_exists(path)) paths.push_back(std::move(path));
  }
  return paths;
}

std::string Machine::program(std::string_view name) const {
  if (files_only) return "";
  if (!sysroot.empty()) return launch::find_program_in(sysroot + "/bin", name).value_or("");
  return launch::find_program_in(environment_value("PATH").value_or(launch::kDefaultPath), name).value_or("");
}

bool Pace::is_due() {
  const auto now = std::chrono::steady_clock::now();
  if (++skipped_ < reads_ && now - last_ < Seconds{reads_}) return false;
  skipped_ = 0;
  last_ = now;
  return true;
}

std::string link_between(const std::string& a, const std::string& b) { return std::min(a, b) + " " + std::max(a, b); }

void mark(DeviceInfo& device, Health health, const std::string& fault) {
  if (fault.empty()) return;
  device.health = health;
  device.fault = fault;
}

std::string cards_at(std::span<const std::string> addresses) {
  return fmt::format("the card{} at {}", addresses.size() == 1 ? "" : "s", some_of(addresses));
}

std::string type_of_model(std::string_view model) {
  std::string text = to_lower(model);
  std::ranges::replace_if(text, [](char c) { return !is_digit(c) && (c < 'a' || c > 'z'); }, ' ');
  std::vector<std::string> words;
  for (const std::string_view word : split(text, ' ')) {
    if (word.empty() || is_brand(word)) continue;
    if (!words.empty() && is_packaging(word)) break;
    words.emplace_back(word);
  }
  return join(words, "_");
}

}  // namespace muster::devices
