#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/admin/json.h"
#include "cli/commands.h"
#include "cli/report/plain_table.h"
#include "model/ssh_key.h"
#include "wire/client.h"

namespace muster::cli {
namespace {

constexpr std::string_view kKeysUsage = "muster keys add|list|remove [OPTION]... [FILE | KEY]";
constexpr std::string_view kKeysSummary =
    "Registers your laptop's public key once for every host and job.\n"
    "`add` takes a file, the key itself or standard input. `remove` takes a key's fingerprint or label.";
constexpr std::size_t kKeyFileBytes = limits::kMebibyte;

struct KeysSettings {
  std::string label;
  std::optional<Uid> user;
  bool json{};
  bool help{};
};

Result<> set_key_label(KeysSettings& settings, std::string_view value) {
  settings.label = value;
  return {};
}

Result<> set_key_user(KeysSettings& settings, std::string_view value) {
  MUSTER_ASSIGN(settings.user, parse_user(value));
  return {};
}

constexpr auto kKeysOptions = std::to_array<Option<KeysSettings>>({
    {{"label", 0, "TEXT", "call the new key this, in place of its comment"}, set_key_label},
    {{"user", 'u', "USER", "another user's: admins may list and remove, and root may add"}, set_key_user},
    {{"json", 0, "", "print the keys as one JSON object"}, turn_on<&KeysSettings::json>},
    {kHelpFlag, turn_on<&KeysSettings::help>},
});

// A pasted key of several lines is read to its end, or the shell would get the rest.
Result<std::string> read_pasted_key() {
  note("paste your public key, which is in a file such as ~/.ssh/id_ed25519.pub on your laptop, and press Enter");
  std::string text;
  std::array<char, 4096> line{};
  while (text.size() < kKeyFileBytes) {
    const ssize_t count = ::read(STDIN_FILENO, line.data(), line.size());
    if (count <= 0) break;
    text.append(line.data(), count);
    const bool goes_on = text.contains("PuTTY-User-Key") ? !text.contains("Private-MAC")
                                                         : text.contains("BEGIN ") && !text.contains("END ");
    if (!goes_on && !trim(text).empty()) break;
  }
  return text;
}

Result<std::string> obtain_key_text(Arguments operands) {
  if (operands.empty() && ::isatty(STDIN_FILENO) != 0) return read_pasted_key();
  if (operands.empty() || (operands.size() == 1 && operands.front() == "-"))
    return read_all(STDIN_FILENO, kKeyFileBytes, "the key");
  if (operands.size() == 1 && (path_exists(operands.front()) || !operands.front().contains(' '))) {
    Result<std::string> text = read_file(operands.front(), kKeyFileBytes);
    if (!text) text.error().remedy = "if the file is on your laptop, run `muster keys add` and paste what is in it";
    return text;
  }
  return join(operands, " ");
}

void print_keys(const KeysSettings& settings, const std::vector<Credential>& keys, std::string_view done) {
  Json entries = Json::array();
  std::vector<Cells> rows{{"FINGERPRINT", "TYPE", "ADDED", "LABEL"}};
  for (const Credential& key : keys) {
    const std::string type(cut(key.text, ' ').first);
    entries.push_back({{"fingerprint", key.name.id},
                       {"type", type},
                       {"label", key.label},
                       {"key", key.text},
                       {"added", json_time(key.created)}});
    rows.push_back({key.name.id, type, format_time(key.created, "%Y-%m-%d"), key.label});
    if (!settings.json && !done.empty())
      print(fmt::format("{} {}{}.\n", done, key.name.id,
                        key.label.empty() ? "" : fmt::format(" ({})", printable(key.label))));
  }
  if (settings.json) {
    print_json({{"keys", entries}});
  } else if (done.empty()) {
    keys.empty() ? note("there are no keys; register one with `muster keys add`") : print_lines(format_table(rows));
  }
}

Result<> add_keys(const KeysSettings& settings, Arguments operands) {
  MUSTER_ASSIGN(std::string text, obtain_key_text(operands));
  MUSTER_ASSIGN(const std::vector<SshKey> keys, parse_ssh_keys(std::move(text)));
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  std::vector<Credential> added;
  Result<> outcome;
  for (const SshKey& key : keys) {
    Result<Credential> stored =
        client.call(AddCredential{.kind = CredentialKind::kSshKey,
                                  .label = settings.label.empty() ? key.comment : settings.label,
                                  .text = key.line(),
                                  .user = settings.user});
    if (!stored) {
      outcome = std::unexpected(std::move(stored).error());
      break;
    }
    added.push_back(*std::move(stored));
  }
  if (!added.empty()) print_keys(settings, added, "Added");
  return outcome;
}

Result<> list_keys(const KeysSettings& settings) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(const CredentialPage page,
                client.call(ListCredentials{.kind = CredentialKind::kSshKey, .user = settings.user}));
  print_keys(settings, page.credentials, "");
  return {};
}

Result<> remove_key(const KeysSettings& settings, const std::string& name) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(CredentialPage page,
                client.call(ListCredentials{.kind = CredentialKind::kSshKey, .user = settings.user}));
  std::vector<Credential>& keys = page.credentials;
  std::erase_if(keys, [&](const Credential& key) {
    return key.name.id != name && key.name.id != "SHA256:" + name && key.label != name;
  });
  if (keys.size() != 1) {
    return fail(
        Errc::kNotFound,
        fmt::format("{} {}", keys.empty() ? "no key has the fingerprint or label" : "several keys have the label",
                    in_quotes(name)),
        "give a fingerprint that `muster keys list` shows");
  }
  MUSTER_TRY(client.call(
      RemoveCredential{.kind = CredentialKind::kSshKey, .id = keys.front().name.id, .user = settings.user}));
  print_keys(settings, keys, "Removed");
  return {};
}

}  // namespace

int keys(Arguments arguments) {
  // Given as an argument it would be taken for a flag, and the refusal would repeat it.
  if (std::ranges::any_of(arguments, [](const std::string& word) { return word.starts_with("----"); })) {
    if (const auto parsed = parse_ssh_keys(join(arguments.subspan(1), " ")); !parsed) return report(parsed.error());
  }
  KeysSettings settings;
  const auto words = apply_options(arguments, kKeysOptions, settings);
  if (!words) return report(words.error(), 2);
  if (settings.help) {
    print(format_help(kKeysUsage, kKeysSummary, flags_of(kKeysOptions)));
    return 0;
  }
  const std::string_view verb = words->empty() ? std::string_view("list") : words->front();
  const Arguments operands = words->empty() ? Arguments() : std::span(*words).subspan(1);
  Result<> outcome;
  if (verb == "add") {
    outcome = add_keys(settings, operands);
  } else if (verb == "list" && operands.empty() && settings.label.empty()) {
    outcome = list_keys(settings);
  } else if (verb == "remove" && operands.size() == 1 && !operands.front().empty() && settings.label.empty()) {
    outcome = remove_key(settings, operands.front());
  } else {
    return report({.cause = "this is not a use that it knows", .remedy = fmt::format("write `{}`", kKeysUsage)}, 2);
  }
  return outcome ? 0 : report(outcome.error());
}

}  // namespace muster::cli
