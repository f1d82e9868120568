#include <array>

#include <fmt/core.h>

#include "admin/commands.h"
#include "base/in_words.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/admin/credential_json.h"
#include "cli/admin/invocation.h"
#include "cli/report/plain_table.h"
#include "login/secret.h"
#include "model/config_entry.h"

namespace muster::admin {
namespace {

constexpr std::string_view kTokenSummary =
    "A token lets a program use the portal's API as you, with the header `Authorization: Bearer TOKEN`.\n"
    "`create` prints a new one, once. `list` shows your tokens and your browsers' logins, and `revoke` ends those\n"
    "with the given ids, and their shells.";

struct TokenSettings {
  std::string verb;
  std::vector<std::string> ids;
  std::optional<std::string> name;
  std::optional<Seconds> lifetime;
  std::optional<Uid> user;
  bool all{};
  bool json{};
  bool help{};
};

Result<> set_token_name(TokenSettings& settings, std::string_view value) {
  settings.name = value;
  return {};
}

Result<> set_token_lifetime(TokenSettings& settings, std::string_view value) {
  MUSTER_ASSIGN(settings.lifetime, parse_span(value));
  return {};
}

Result<> set_token_user(TokenSettings& settings, std::string_view value) {
  MUSTER_ASSIGN(settings.user, parse_user(value));
  return {};
}

constexpr auto kTokenOptions = std::to_array<cli::Option<TokenSettings>>({
    {{"name", 0, "TEXT", "with create: what it is for"}, set_token_name},
    {{"expires", 0, "TIME", "with create: how long it lasts, such as 2h or 90d (default 30d)"}, set_token_lifetime},
    {{"user", 'u', "USER", "with list or revoke, for admins: that user's"}, set_token_user},
    {{"all", 0, "", "with revoke: every token, login and unused link"}, cli::turn_on<&TokenSettings::all>},
    {{"json", 0, "", "with create or list: print one JSON object"}, cli::turn_on<&TokenSettings::json>},
    {cli::kHelpFlag, cli::turn_on<&TokenSettings::help>},
});

Result<> check_token_options(const TokenSettings& settings) {
  const auto misplaced = [&](std::string_view option) {
    return fail(Errc::kBadValue, fmt::format("{} does not go with {}", option, settings.verb), "leave it out");
  };
  if (settings.verb != "create" && settings.name) return misplaced("--name");
  if (settings.verb != "create" && settings.lifetime) return misplaced("--expires");
  if (settings.verb == "create" && settings.user) return misplaced("--user");
  if (settings.verb != "revoke") return settings.all ? misplaced("--all") : cli::expect_no_operands(settings.ids);
  if (settings.json) return misplaced("--json");
  if (settings.all != settings.ids.empty())
    return fail(Errc::kBadValue, "revoke takes either ids or --all", "`muster token list` shows the ids");
  return {};
}

Result<> read_token_command(cli::Arguments arguments, TokenSettings& settings) {
  MUSTER_ASSIGN(const std::vector<std::string> words, cli::apply_options(arguments, kTokenOptions, settings));
  if (settings.help) return {};
  settings.verb = words.empty() ? "list" : words.front();
  if (!words.empty()) settings.ids.assign(words.begin() + 1, words.end());
  if (settings.verb == "create" || settings.verb == "list" || settings.verb == "revoke")
    return check_token_options(settings);
  return fail(Errc::kBadValue, "there is no action " + muster::in_quotes(settings.verb),
              "write create, list or revoke");
}

Result<std::vector<Credential>> fetch_credentials(wire::Client& client, const TokenSettings& settings,
                                                  std::initializer_list<CredentialKind> kinds) {
  std::vector<Credential> all;
  for (const CredentialKind kind : kinds) {
    MUSTER_ASSIGN(const CredentialPage page, client.call(ListCredentials{.kind = kind, .user = settings.user}));
    all.insert(all.end(), page.credentials.begin(), page.credentials.end());
  }
  return all;
}

Result<> create_token(wire::Client& client, const TokenSettings& settings) {
  MUSTER_ASSIGN(const login::Issued token, login::issue_token(client, settings.name.value_or(""), settings.lifetime));
  if (settings.json) {
    cli::Json json = cli::credential_json(token.credential);
    json["token"] = token.secret;
    cli::print_json(json);
    return {};
  }
  cli::note(fmt::format("this secret acts as you until {}, or `muster token revoke {}`",
                        format_time(*token.credential.expiry), token.credential.name.id));
  cli::print(token.secret + "\n");
  return {};
}

Result<> list_tokens(wire::Client& client, const TokenSettings& settings) {
  MUSTER_ASSIGN(const auto all, fetch_credentials(client, settings, {CredentialKind::kToken, CredentialKind::kLogin}));
  cli::Json json{{"tokens", cli::Json::array()}, {"logins", cli::Json::array()}};
  std::vector<cli::Cells> rows{{"ID", "KIND", "CREATED", "EXPIRES", "NAME"}};
  for (const Credential& credential : all) {
    const std::string kind = credential.name.kind == CredentialKind::kToken ? "token" : "login";
    json[kind + "s"].push_back(cli::credential_json(credential));
    rows.push_back({credential.name.id, kind, format_time(credential.created),
                    format_time(credential.expiry.value_or(TimePoint())), credential.label});
  }
  if (settings.json) {
    cli::print_json(json);
  } else {
    cli::print_lines(all.empty() ? cli::Lines{"There is no token or login."} : cli::format_table(rows));
  }
  return {};
}

// Nothing is revoked if an id is wrong.
Result<> revoke_tokens(wire::Client& client, const TokenSettings& settings) {
  MUSTER_ASSIGN(
      std::vector<Credential> chosen,
      fetch_credentials(client, settings, {CredentialKind::kLink, CredentialKind::kToken, CredentialKind::kLogin}));
  for (const std::string& id : settings.ids) {
    if (std::ranges::any_of(chosen, [&](const Credential& each) { return each.name.id == id; })) continue;
    const std::string cause = login::claimed_owner(id) ? "that is a secret, and not an id"
                                                       : "there is no token or login " + muster::in_quotes(id);
    return fail(Errc::kNotFound, cause, "`muster token list` shows the ids");
  }
  std::erase_if(chosen, [&](const Credential& each) {
    return !settings.all && std::ranges::count(settings.ids, each.name.id) == 0;
  });
  for (const Credential& each : chosen) {
    const auto gone = client.call(RemoveCredential{.kind = each.name.kind, .id = each.name.id, .user = settings.user});
    if (!gone && gone.error().code != Errc::kNotFound) return std::unexpected(gone.error());
  }
  cli::print(fmt::format("Revoked {}.\n", counted(chosen.size(), "credential")));
  return {};
}

Result<> run_token_command(const TokenSettings& settings) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  if (settings.verb == "create") return create_token(client, settings);
  return settings.verb == "list" ? list_tokens(client, settings) : revoke_tokens(client, settings);
}

}  // namespace

int tokens(cli::Arguments arguments) {
  TokenSettings settings;
  if (const Result<> read = read_token_command(arguments, settings); !read) return cli::report(read.error(), 2);
  if (settings.help) {
    cli::print(cli::format_help("muster token [OPTION]... [create|list|revoke] [ID]...", kTokenSummary,
                                cli::flags_of(kTokenOptions)));
    return 0;
  }
  const Result<> outcome = run_token_command(settings);
  return outcome ? 0 : cli::report(outcome.error());
}

}  // namespace muster::admin
