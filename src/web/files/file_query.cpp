#include "web/files/file_query.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "web/files/download_headers.h"
#include "web/files/file_names.h"

namespace muster::web {
namespace {

constexpr std::uint64_t kMostFileBytes = std::numeric_limits<std::int64_t>::max();
constexpr std::uint64_t kUsualPageEntries = 200;

Result<std::string> required_parameter(const Request& request, std::string_view name) {
  std::string value = request.query(name).value_or("");
  if (!value.empty()) return value;
  return fail(Errc::kBadValue, fmt::format("the parameter '{}' is missing", name),
              fmt::format("add {}=... to the address", name));
}

Result<std::uint64_t> number_parameter(const Request& request, std::string_view name, std::uint64_t least,
                                       std::uint64_t most, std::optional<std::uint64_t> usual = std::nullopt) {
  if (usual && !request.query(name)) return *usual;
  MUSTER_ASSIGN(const std::string text, required_parameter(request, name));
  if (const auto number = parse_unsigned(text, most); number && *number >= least) return *number;
  return fail(Errc::kBadValue, fmt::format("{} cannot be {}", name, in_quotes(text)),
              fmt::format("give a whole number from {} to {}", least, most));
}

// Its place among the choices. The first is the default.
Result<std::size_t> choice_parameter(const Request& request, std::string_view name,
                                     std::initializer_list<std::string_view> choices) {
  const std::string text = request.query(name).value_or(std::string(*choices.begin()));
  if (const auto* found = std::ranges::find(choices, text); found != choices.end()) return found - choices.begin();
  return fail(Errc::kBadValue, fmt::format("{} cannot be {}", name, in_quotes(text)),
              fmt::format("give one of {}", fmt::join(choices, ", ")));
}

}  // namespace

Result<std::string> path_parameter(const Request& request, std::string_view name) {
  MUSTER_ASSIGN(const std::string spelling, required_parameter(request, name));
  return file_name_from(spelling);
}

Result<bool> switch_parameter(const Request& request, std::string_view name) {
  MUSTER_ASSIGN(const std::size_t choice, choice_parameter(request, name, {"false", "true"}));
  return choice == 1;
}

Result<files::List> list_request_from(const Request& request) {
  files::List list{.search = file_name_from(request.query("search").value_or(""))};
  MUSTER_ASSIGN(list.hidden, switch_parameter(request, "hidden"));
  MUSTER_ASSIGN(const std::size_t sort, choice_parameter(request, "sort", {"name", "size", "modified"}));
  list.sort = static_cast<files::SortKey>(sort);
  MUSTER_ASSIGN(list.descending, switch_parameter(request, "descending"));
  MUSTER_ASSIGN(list.limit, number_parameter(request, "limit", 1, files::kMostPageEntries, kUsualPageEntries));
  MUSTER_ASSIGN(list.offset, number_parameter(request, "after", 0, kMostFileBytes, 0));
  if (list.offset >= files::kMostSkippedEntries) {
    return fail(Errc::kTooLarge, fmt::format("only the first {} entries can be listed", files::kMostSkippedEntries),
                "search for a part of the name, or sort another way");
  }
  return list;
}

Result<files::UploadId> upload_id_from(const Request& request) {
  files::UploadId id;
  MUSTER_ASSIGN(id.key, required_parameter(request, "key"));
  MUSTER_ASSIGN(id.size, number_parameter(request, "size", 0, kMostFileBytes));
  return id;
}

Result<files::Append> append_request_from(const Request& request) {
  files::Append append;
  MUSTER_ASSIGN(append.id, upload_id_from(request));
  MUSTER_ASSIGN(append.offset, number_parameter(request, "offset", 0, append.id.size));
  MUSTER_ASSIGN(files::Save save, save_request_from(request));
  append.replaces = std::move(save.replaces);
  return append;
}

Result<files::Save> save_request_from(const Request& request) {
  MUSTER_ASSIGN(const bool replace, switch_parameter(request, "replace"));
  if (const std::optional<std::string_view> tag = request.headers.get("If-Match")) return files::Save{version_in(*tag)};
  return files::Save{std::string(replace ? files::kAnyVersion : "")};
}

}  // namespace muster::web
