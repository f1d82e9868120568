#include "admin/import/slurm_file.h"

#include <algorithm>
#include <cctype>
#include <ranges>

#include <fmt/core.h>

#include "base/files.h"
#include "base/hostlist.h"
#include "base/limits.h"
#include "base/saved_text.h"
#include "base/text.h"
#include "model/config_entry.h"

namespace muster::admin::importer {
namespace {

constexpr std::string_view kBlanks = " \t\r\f\v";
constexpr std::string_view kNoBreakSpace = "\u00a0";

std::string_view skip_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kBlanks), text.size()));
}

// A line and those that continue it, without comments and escapes.
class JoinedLine {
 public:
  // Returns whether another line follows.
  bool append(std::string_view line, std::uint32_t number) {
    starts_.emplace_back(text_.size(), number);
    for (std::size_t i = 0; i < line.size() && line[i] != '#'; ++i) {
      if (line[i] == '\\') {
        const std::string_view rest = skip_blanks(line.substr(++i));
        if (rest.empty() || (rest.front() == '#' && line[i] != '#')) return true;
      }
      // Text pasted from a web page has these for its blanks.
      const bool no_break_space = line.substr(i).starts_with(kNoBreakSpace);
      text_ += no_break_space ? ' ' : line[i];
      if (no_break_space) i += kNoBreakSpace.size() - 1;
    }
    return false;
  }

  [[nodiscard]] std::string_view text() const { return text_; }

  // The number of the line on which `rest`, an end of text(), starts.
  [[nodiscard]] std::uint32_t number_of(std::string_view rest) const {
    return std::prev(std::ranges::upper_bound(starts_, text_.size() - rest.size(), {}, &Start::first))->second;
  }

 private:
  using Start = std::pair<std::size_t, std::uint32_t>;

  std::string text_;
  std::vector<Start> starts_;
};

// Takes "KEY=" from the front of `rest`, if it is there.
std::optional<std::string_view> take_key(std::string_view& rest) {
  const auto in_key = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; };
  const std::string_view key(rest.begin(), std::ranges::find_if_not(rest, in_key));
  const std::string_view after = skip_blanks(rest.substr(key.size()));
  if (key.empty() || !after.starts_with('=')) return std::nullopt;
  rest = after.substr(1);
  return key;
}

Result<> take_value(std::string_view& rest, bool first_on_line, Setting& setting) {
  const std::string_view start = skip_blanks(rest);
  // "Nodes= State=UP" has an empty value, but "SchedulerParameters= bf_window=60" has not.
  if (std::string_view next = start; !first_on_line && start.size() < rest.size() && take_key(next)) return {};
  if (start.starts_with('"')) {
    const auto [inside, after] = cut(start.substr(1), '"');
    if (!after) return setting.mistake("the quote is never closed", "close it on the same line, before any #");
    setting.value = inside;
    rest = *after;
  } else {
    setting.value = start.substr(0, start.find_first_of(kBlanks));
    rest = start.substr(setting.value.size());
  }
  return {};
}

class FileReader {
 public:
  FileReader(const std::string& path, Remarks& remarks) : folder_(parent_of(path)), remarks_(remarks) {}

  Result<> read(const std::string& path) {
    MUSTER_ASSIGN(std::string bytes, read_file(path, kMostBytes));
    bytes_ += bytes.size();
    if (++files_ > kMostFiles || bytes_ > kMostBytes) {
      return fail(Errc::kTooLarge,
                  fmt::format("more than {} files or {} MiB are included", kMostFiles, kMostBytes >> 20),
                  "include each file once");
    }
    const std::string text = clean_saved_text(std::move(bytes)).text;
    open_.push_back(path);
    JoinedLine line;
    std::uint32_t number = 0;
    for (const std::string_view written : split(text, '\n')) {
      if (!line.append(written, ++number)) MUSTER_TRY(read_line(std::exchange(line, {}), path));
    }
    MUSTER_TRY(read_line(line, path));
    open_.pop_back();
    return {};
  }

  std::vector<Record> records() && { return std::move(records_); }

 private:
  Result<> read_line(const JoinedLine& line, const std::string& path) {
    std::string_view rest = skip_blanks(line.text());
    if (const std::string_view word = rest.substr(0, rest.find_first_of(kBlanks));
        equals_ignoring_case(word, "include"))
      return include({std::string(word), std::string(trim(rest.substr(word.size()))), {path, line.number_of(rest)}});

    Record record;
    for (; !rest.empty(); rest = skip_blanks(rest)) {
      Setting setting{.origin = {path, line.number_of(rest)}};
      const auto key = take_key(rest);
      if (!key) {
        return setting.mistake(
            fmt::format("{} is not KEY=VALUE", in_quotes(rest.substr(0, rest.find_first_of(kBlanks)))),
            "put a value with blanks in double quotes, and start a comment with #");
      }
      setting.key = *key;
      MUSTER_TRY(take_value(rest, record.settings.empty(), setting));
      if (setting.is("ClusterName")) cluster_ = to_lower(setting.value);
      record.settings.push_back(std::move(setting));
    }
    if (!record.settings.empty()) records_.push_back(std::move(record));
    return {};
  }

  Result<> include(const Setting& line) {
    std::string name = line.value;
    if (name.size() >= 2 && name.starts_with('"') && name.ends_with('"')) name = name.substr(1, name.size() - 2);
    if (name.empty()) return line.mistake("no file is named", "write Include FILE");
    if (name.contains('*')) {
      remarks_.warn(line, Fate::kNoEquivalent, "no file was read, as Slurm does not expand * here; name each file");
      return {};
    }
    if (const std::size_t at = name.find("%c"); at != std::string::npos) name.replace(at, 2, cluster_);
    const std::string path = locate(name, line);
    if (!path_exists(path)) {
      return line.mistake(fmt::format("there is no file {}", in_quotes(path)),
                          fmt::format("copy it into {}, or comment the line out", in_quotes(folder_)));
    }
    if (std::ranges::count(open_, path) > 0 || open_.size() > kIncludeDepth) {
      return line.mistake(
          fmt::format("{} includes itself, or is more than {} files deep", in_quotes(path), kIncludeDepth),
          "remove this line");
    }
    return read(path);
  }

  std::string locate(const std::string& name, const Setting& line) {
    std::string path = folder_ == "." ? name : absolute_path(name, folder_);
    // The folder may be a copy of another machine's /etc/slurm.
    for (std::size_t at = name.find('/'); at != std::string::npos && !path_exists(path); at = name.find('/', at + 1)) {
      std::string copy = folder_ + name.substr(at);
      if (!path_exists(copy)) continue;
      remarks_.add(line, Fate::kChanged, fmt::format("there is no such file here, so {} was read in its place", copy));
      return copy;
    }
    return path;
  }

  std::string folder_;  // Relative names start from the first file's folder, however deep they are.
  Remarks& remarks_;
  std::string cluster_;
  std::vector<std::string> open_;
  std::size_t files_{};
  std::size_t bytes_{};
  std::vector<Record> records_;
};

}  // namespace

const Setting* Record::find(std::string_view key, std::string_view alias) const {
  for (const Setting& setting : std::views::reverse(settings)) {
    if (setting.is(key) || setting.is(alias)) return &setting;
  }
  return nullptr;
}

Record Record::over(const Record& defaults) const {
  Record merged{{head()}};
  for (const Setting& inherited : defaults.settings) {
    if (find(inherited.key) == nullptr) merged.settings.push_back(inherited);
  }
  merged.settings.insert(merged.settings.end(), settings.begin() + 1, settings.end());
  return merged;
}

Result<std::vector<Record>> read_slurm_file(const std::string& path, Remarks& remarks) {
  FileReader reader(path, remarks);
  MUSTER_TRY(reader.read(path));
  return std::move(reader).records();
}

Result<std::int64_t> number_in(const Setting& setting, std::int64_t most) {
  if (const auto number = parse_unsigned(setting.value, most)) return static_cast<std::int64_t>(*number);
  return setting.mistake(fmt::format("{} is not a whole number up to {}", in_quotes(setting.value), most),
                         "write digits only");
}

Result<std::vector<std::string>> hosts_in(const Setting& setting) {
  MUSTER_ASSIGN(std::vector<std::string> names, setting.located(expand_hostlist(setting.value)));
  if (const auto bad = std::ranges::find_if_not(names, is_name); bad != names.end())
    return setting.mistake(in_quotes(*bad) + " is not a host's name", "use letters, digits, '.', '_' and '-'");
  return names;
}

std::string allowed_name(std::string_view name, const Setting& source, Remarks& remarks) {
  if (is_name(name)) return std::string(name);
  std::string allowed(name.substr(0, limits::kHostNameBytes));
  std::ranges::replace_if(allowed, [](char c) { return !is_name(std::string{'_', c}); }, '_');
  if (!is_name(allowed)) allowed.replace(0, 1, "_");
  remarks.add(source, Fate::kChanged,
              fmt::format("{} is now {}, since names are letters, digits, '.', '_' and '-'", in_quotes(name), allowed));
  return allowed;
}

}  // namespace muster::admin::importer
