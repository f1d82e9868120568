#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/commands.h"
#include "cli/watch/live_text.h"
#include "cli/watch/views_json.h"
#include "wire/client.h"

namespace muster::cli {
namespace {

struct GpusSettings {
  bool json{};
  bool help{};
};

constexpr auto kGpusOptions = std::to_array<Option<GpusSettings>>({
    {{"json", 0, "", "list as one JSON object"}, turn_on<&GpusSettings::json>},
    {kHelpFlag, turn_on<&GpusSettings::help>},
});

constexpr std::string_view kUsage =
    "muster gpus [--json] | muster gpus drain HOST DEVICE REASON | muster gpus resume|forget HOST DEVICE";

struct Verb {
  std::string_view word;
  DeviceAction action{};
  std::string_view done;
};

constexpr auto kVerbs = std::to_array<Verb>({
    {"drain", DeviceAction::kDrain, "Drained"},
    {"resume", DeviceAction::kResume, "Resumed"},
    {"forget", DeviceAction::kForget, "Forgot"},
});

Result<> list(const GpusSettings& settings) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(const LivePage page, fetch_live(client, {}));
  const Inventory inventory = take_inventory(page);
  if (settings.json) {
    print(inventory_json(inventory));
  } else {
    print_lines(inventory_lines(inventory));
  }
  return {};
}

Result<> change(const Verb& verb, const SetDeviceService& request) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_TRY(client.call(request));
  print(fmt::format("{} device {} of {}.\n", verb.done, printable(request.device), printable(request.host)));
  return {};
}

}  // namespace

int gpus(Arguments arguments) {
  GpusSettings settings;
  const auto words = apply_options(arguments, kGpusOptions, settings);
  if (!words) return report(words.error(), 2);
  if (settings.help) {
    print(
        format_help(kUsage,
                    "Counts the free GPUs and IPUs by type and by host, and the held ones by user. For admins: drain "
                    "keeps new jobs off a device, resume returns it to service, and forget drops one that is missing. "
                    "DEVICE is an index or an id, as `muster top HOST` shows them.",
                    flags_of(kGpusOptions)));
    return 0;
  }
  if (words->empty()) {
    const Result<> listed = list(settings);
    return listed ? 0 : report(listed.error());
  }
  const auto* verb = std::ranges::find(kVerbs, words->front(), &Verb::word);
  const bool drains = verb != kVerbs.end() && verb->action == DeviceAction::kDrain;
  if (verb == kVerbs.end() || settings.json || words->size() < 3 || (!drains && words->size() > 3)) {
    return report({.cause = "this is not a use that it knows", .remedy = fmt::format("write `{}`", kUsage)}, 2);
  }
  const std::string reason = join(std::span(*words).subspan(3), " ");
  if (drains && trim(reason).empty()) {
    return report({.cause = "a drain needs a reason", .remedy = "add one after the device, such as 'fan rattles'"}, 2);
  }
  const Result<> changed =
      change(*verb, {.host = (*words)[1], .device = (*words)[2], .action = verb->action, .reason = reason});
  return changed ? 0 : report(changed.error());
}

}  // namespace muster::cli
