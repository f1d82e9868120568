#include "cli/sharing/petition_command.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <iterator>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/sharing/petition_text.h"
#include "model/config_entry.h"

namespace muster::cli {
namespace {

enum class Action : std::uint8_t { kShow, kList, kFile, kGrant, kDecide };

struct Verb {
  std::string_view name;
  Action action{};
  std::string_view options;  // Those that go with it, beside --json.
  PetitionState state{};
};

constexpr auto kVerbs = std::to_array<Verb>({
    {"show", Action::kShow, "user"},
    {"list", Action::kList, "user,all"},
    {"request", Action::kFile, "gpus,until,for,why,reason"},
    {"grant", Action::kGrant, "gpus,until,for,why,reason"},
    {"approve", Action::kDecide, "gpus,until,for,why,reason", PetitionState::kGranted},
    {"deny", Action::kDecide, "why,reason", PetitionState::kDenied},
    {"withdraw", Action::kDecide, "why,reason", PetitionState::kWithdrawn},
    {"revoke", Action::kDecide, "why,reason", PetitionState::kRevoked},
});

struct PetitionSettings {
  const Verb* verb{};
  std::optional<Uid> user;
  std::uint64_t id{};
  std::string account;
  std::optional<std::uint32_t> gpus;
  std::optional<TimePoint> until;
  bool has_end{};  // It may be "never".
  std::string why;
  bool all{};
  bool json{};
  bool help{};
};

Result<> set_user(PetitionSettings& settings, std::string_view value) {
  MUSTER_ASSIGN(settings.user, parse_user(value));
  return {};
}

Result<> set_gpus(PetitionSettings& settings, std::string_view value) {
  const auto gpus = parse_unsigned(value, limits::kCount);
  if (!gpus)
    return fail(Errc::kBadValue, in_quotes(value) + " is not a number of GPUs", "write a whole number, such as 16");
  settings.gpus = static_cast<std::uint32_t>(*gpus);
  return {};
}

Result<> set_end(PetitionSettings& settings, std::optional<TimePoint> until) {
  if (std::exchange(settings.has_end, true))
    return fail(Errc::kBadValue, "the end is given twice", "give one of --until and --for");
  settings.until = until;
  return {};
}

Result<> set_until(PetitionSettings& settings, std::string_view value) {
  if (equals_ignoring_case(value, "never")) return set_end(settings, std::nullopt);
  MUSTER_ASSIGN(const TimePoint until, parse_date_time(value, current_time(), Tense::kFuture));
  return set_end(settings, until);
}

Result<> set_span(PetitionSettings& settings, std::string_view value) {
  MUSTER_ASSIGN(const Seconds span, parse_span(value));
  return set_end(settings, span == kUnlimited ? std::nullopt : std::optional(current_time() + span));
}

Result<> set_why(PetitionSettings& settings, std::string_view value) {
  settings.why = value;
  return {};
}

// The first is only for quotas.
constexpr auto kPetitionOptions = std::to_array<Option<PetitionSettings>>({
    {{"gpus", 'G', "COUNT", "how many GPUs in all; with approve, in place of what was asked for"}, set_gpus},
    {{"until", 0, "TIME", "when it ends, as in 2027-01-20, now+3days or never"}, set_until},
    {{"for", 0, "SPAN", "how long it lasts, as in 12h or 3d"}, set_span},
    {{"why", 0, "TEXT", "the reason for a request or a decision"}, set_why},
    {{"reason", 0, "TEXT", ""}, set_why},
    {{"user", 'u', "USER", "show or list this user's"}, set_user},
    {{"all", 'a', "", "list past requests too"}, turn_on<&PetitionSettings::all>},
    {{"json", 0, "", "print one JSON object"}, turn_on<&PetitionSettings::json>},
    {kHelpFlag, turn_on<&PetitionSettings::help>},
});

std::span<const Option<PetitionSettings>> options_for(PetitionKind kind) {
  return std::span(kPetitionOptions).subspan(kind == PetitionKind::kQuota ? 0 : 1);
}

Result<const Verb*> find_verb(std::span<const std::string> words) {
  if (words.empty()) return kVerbs.data();
  // One number after `grant` is a request's.
  const bool approves = words.size() == 2 && words[0] == "grant" && parse_unsigned(words[1]);
  std::vector<std::string_view> names;
  for (const Verb& verb : kVerbs) {
    if (verb.name == (approves ? "approve" : words.front())) return &verb;
    names.push_back(verb.name);
  }
  const auto near = nearest(words.front(), names);
  return fail(Errc::kBadValue, fmt::format("there is no command {}", muster::in_quotes(words.front())),
              near ? fmt::format("did you mean {}?", *near) : fmt::format("`{} --help` lists them", command_name()));
}

std::unexpected<Error> lacks(const PetitionSettings& settings, std::string_view what, std::string_view example) {
  const std::string_view user = settings.verb->action == Action::kGrant ? " alice" : "";
  return fail(Errc::kBadValue, fmt::format("{} needs {}", settings.verb->name, what),
              fmt::format("write `{} {}{} {}`, say", command_name(), settings.verb->name, user, example));
}

Result<> read_subject(PetitionSettings& settings, PetitionKind kind, std::span<const std::string> words) {
  const std::string_view example = kind == PetitionKind::kQuota ? "16 --for=3d --why='paper deadline'" : "vision";
  if (settings.verb->action == Action::kGrant) {
    if (words.empty()) return lacks(settings, "a user", example);
    MUSTER_TRY(set_user(settings, words.front()));
    words = words.subspan(1);
  }
  if (kind == PetitionKind::kAccess) {
    if (words.empty()) return lacks(settings, "an account", example);
    settings.account = words.front();
    return expect_no_operands(words.subspan(1));
  }
  if (!settings.gpus) {
    if (words.empty()) return lacks(settings, "a number of GPUs", example);
    MUSTER_TRY(set_gpus(settings, words.front()));
    words = words.subspan(1);
  }
  MUSTER_TRY(expect_no_operands(words));
  if (!settings.has_end) return lacks(settings, "--for or --until", example);
  return {};
}

Result<> read_operands(PetitionSettings& settings, PetitionKind kind, std::span<const std::string> words) {
  const Action action = settings.verb->action;
  if (action == Action::kShow || action == Action::kList) return expect_no_operands(words);
  if (action != Action::kDecide) return read_subject(settings, kind, words);
  const std::optional<std::uint64_t> id = words.empty() ? std::nullopt : parse_unsigned(words.front());
  if (!id) {
    return fail(Errc::kBadValue, fmt::format("{} needs the number of a request", settings.verb->name),
                fmt::format("`{} list` shows them", command_name()));
  }
  if (settings.has_end && !settings.until) {
    return fail(Errc::kBadValue, "approve cannot take away a request's end",
                fmt::format("use `{} grant USER` with --until=never", command_name()));
  }
  settings.id = *id;
  return expect_no_operands(words.subspan(1));
}

Result<PetitionSettings> read_settings(PetitionKind kind, Arguments arguments) {
  const std::span<const Option<PetitionSettings>> options = options_for(kind);
  MUSTER_ASSIGN(const CommandLine line, parse_command_line(arguments, flags_of(options), Operands::kAnywhere));
  PetitionSettings settings;
  for (const FlagUse& use : line.flags) MUSTER_TRY(options[use.index].apply(settings, use.value.value_or("")));
  if (settings.help) return settings;
  MUSTER_ASSIGN(settings.verb, find_verb(line.operands));
  for (const FlagUse& use : line.flags) {
    const std::string_view name = options[use.index].flag.name;
    if (name == "json" || std::ranges::count(split(settings.verb->options, ','), name) > 0) continue;
    return fail(Errc::kBadValue,
                fmt::format("--{} does not go with `{} {}`", name, command_name(), settings.verb->name),
                fmt::format("`{} --help` shows what does", command_name()));
  }
  MUSTER_TRY(read_operands(settings, kind, std::span(line.operands).subspan(line.operands.empty() ? 0 : 1)));
  return settings;
}

Result<> list(wire::Client& client, PetitionKind kind, const PetitionSettings& settings) {
  MUSTER_ASSIGN(std::vector<Petition> petitions, fetch_petitions(client, {.kind = kind, .with_past = settings.all}));
  if (settings.user) std::erase_if(petitions, [&](const Petition& petition) { return petition.uid != settings.user; });
  if (settings.json) {
    print_json({{"requests", petitions_json(petitions, current_time())}});
  } else {
    print_lines(petition_table(petitions, current_time()));
  }
  return {};
}

Result<Petition> change(wire::Client& client, PetitionKind kind, const PetitionSettings& settings) {
  if (settings.verb->action == Action::kDecide) {
    return client.call(DecidePetition{.kind = kind,
                                      .id = settings.id,
                                      .state = settings.verb->state,
                                      .answer = settings.why,
                                      .gpus = settings.gpus,
                                      .until = settings.until});
  }
  return client.call(FilePetition{.kind = kind,
                                  .account = settings.account,
                                  .gpus = settings.gpus.value_or(0),
                                  .until = settings.until,
                                  .why = settings.why,
                                  .grant_to = settings.user});
}

Result<> run(const PetitionCommand& command, const PetitionSettings& settings) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  const Action action = settings.verb->action;
  if (action == Action::kShow) return command.show(client, settings.user.value_or(::geteuid()), settings.json);
  if (action == Action::kList) return list(client, command.kind, settings);
  MUSTER_ASSIGN(const Petition petition, change(client, command.kind, settings));
  if (settings.json) {
    print_json(petition_json(petition, current_time()));
  } else {
    print(printable(describe_petition(petition, current_time())) + '\n');
  }
  return {};
}

}  // namespace

Result<std::vector<Petition>> fetch_petitions(wire::Client& client, ListPetitions query) {
  std::vector<Petition> petitions;
  while (true) {
    MUSTER_ASSIGN(PetitionPage page, client.call(query));
    std::ranges::move(page.petitions, std::back_inserter(petitions));
    if (!page.more || petitions.empty()) return petitions;
    query.after = petitions.back().id;
  }
}

int run_petition_command(const PetitionCommand& command, Arguments arguments) {
  const Result<PetitionSettings> settings = read_settings(command.kind, arguments);
  if (!settings) return report(settings.error(), 2);
  if (settings->help) {
    print(format_help(command.usage, command.summary, flags_of(options_for(command.kind))));
    print(fmt::format("\nCommands:\n{}", command.verbs));
    return 0;
  }
  const Result<> outcome = run(command, *settings);
  return outcome ? 0 : report(outcome.error());
}

}  // namespace muster::cli
