#include "model/file_pattern.h"

#include <algorithm>
#include <optional>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "model/step.h"

namespace muster {
namespace {

constexpr std::uint64_t kWidest = 10;
constexpr std::uint32_t kNoArrayTask = 0xfffffffe;

// Copies the pattern, with each "%[width]letter" replaced by what `value_of(letter, width)` gives, if anything.
std::string substitute(std::string_view pattern, const auto& value_of) {
  std::string text;
  if (pattern.contains('\\')) {
    std::ranges::remove_copy(pattern, std::back_inserter(text), '\\');
    return text;
  }
  while (true) {
    const std::size_t start = pattern.find('%');
    const std::size_t letter = pattern.find_first_not_of("0123456789", start + 1);
    if (start == std::string_view::npos || letter == std::string_view::npos) return text.append(pattern);
    const std::string_view digits = pattern.substr(start + 1, letter - start - 1);
    const std::uint64_t width = digits.empty() ? 0 : parse_unsigned(digits, kWidest).value_or(kWidest);
    const std::optional<std::string> value = value_of(pattern[letter], width);
    text += pattern.substr(0, value ? start : letter + 1);
    text += value.value_or("");
    pattern.remove_prefix(letter + 1);
  }
}

}  // namespace

std::string expand_file_pattern(std::string_view pattern, const Job& job, const StreamOwner& owner) {
  return substitute(pattern, [&](char letter, std::uint64_t width) -> std::optional<std::string> {
    const auto padded = [&](std::uint64_t number) { return fmt::format("{:0{}}", number, width); };
    const bool batch = owner.step == StepId::kBatch;
    switch (letter) {
      case '%': return "%";
      case 'A': return padded(format_as(job.submission()));
      case 'a': return padded(job.array ? job.array->tasks.front() : kNoArrayTask);
      case 'J': return padded(format_as(job.id)) + (batch ? "" : "." + step_name(owner.step));
      case 'j': return padded(format_as(job.id));
      case 'N': return std::string(owner.host);
      case 'n': return padded(owner.node);
      case 's': return batch ? step_name(owner.step) : padded(format_as(owner.step));
      case 't': return padded(owner.task);
      case 'u': return std::string(owner.user);
      case 'x': return job.spec->name;
      default: return std::nullopt;
    }
  });
}

bool names_many_files(std::string_view pattern) {
  bool many = false;
  substitute(pattern, [&](char letter, std::uint64_t) {
    many = many || letter == 't' || letter == 'n' || letter == 'N';
    return std::nullopt;
  });
  return many;
}

bool appends(const Job& job, OpenMode mode) {
  return mode == OpenMode::kAppend || (mode == OpenMode::kDefault && job.resumed);
}

StreamPaths batch_stream_paths(const Job& job, std::string_view user) {
  const StreamOwner owner{.user = user,
                          .host = job.allocation.empty() ? "%N" : std::string_view(job.allocation[0].host)};
  const auto path_of = [&](std::string_view pattern, std::string_view otherwise) -> std::string {
    if (pattern.empty()) pattern = otherwise;
    if (equals_ignoring_case(pattern, "none")) return "/dev/null";
    return absolute_path(expand_file_pattern(pattern, job, owner), job.spec->work_dir);
  };
  const Streams& streams = job.spec->streams;
  StreamPaths paths{.input = path_of(streams.input, "none"),
                    .output = path_of(streams.output, job.array ? "slurm-%A_%a.out" : "slurm-%j.out")};
  paths.error = streams.error.empty() ? paths.output : path_of(streams.error, "");
  return paths;
}

}  // namespace muster
