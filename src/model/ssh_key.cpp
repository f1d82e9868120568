#include "model/ssh_key.h"

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/core.h>

#include "base/base64.h"
#include "base/limits.h"
#include "base/saved_text.h"
#include "base/text.h"

namespace muster {
namespace {

constexpr const char* kCopyKeyAgain = "copy the whole of the .pub file again, as one line";
constexpr const char* kMakeNewKey = "make a new one with `ssh-keygen -t ed25519`";
constexpr std::size_t kLeastRsaBits = 2048;
constexpr std::size_t kLongestKeyBytes = 4096;

struct KeyLayout {
  std::string_view type;
  std::size_t parts;       // With the type, which comes first.
  std::size_t key_part;    // Which of them is the key itself.
  std::size_t key_length;  // Zero for any.
};

constexpr auto kKeyLayouts = std::to_array<KeyLayout>({
    {"ssh-ed25519", 2, 1, 32},
    {"ssh-rsa", 3, 2, 0},
    {"ecdsa-sha2-nistp256", 3, 2, 65},
    {"ecdsa-sha2-nistp384", 3, 2, 97},
    {"ecdsa-sha2-nistp521", 3, 2, 133},
    {"sk-ssh-ed25519@openssh.com", 3, 1, 32},
    {"sk-ecdsa-sha2-nistp256@openssh.com", 4, 2, 65},
});

bool names_key_type(std::string_view word) {
  return word.starts_with("ssh-") || word.starts_with("ecdsa-") || word.starts_with("sk-");
}

// Each has its length before it, in four bytes. There are none if one is cut short.
std::vector<std::string_view> parts_of_key(std::string_view blob) {
  std::vector<std::string_view> parts;
  while (!blob.empty()) {
    std::size_t length = 0;
    for (const char byte : blob.substr(0, 4)) length = length << 8 | static_cast<unsigned char>(byte);
    if (blob.size() < 4 + length) return {};
    parts.push_back(blob.substr(4, length));
    blob.remove_prefix(4 + length);
  }
  return parts;
}

std::size_t bits_in(std::string_view number) {
  while (number.starts_with('\0')) number.remove_prefix(1);
  return number.empty() ? 0 : 8 * (number.size() - 1) + std::bit_width(static_cast<unsigned char>(number.front()));
}

Result<SshKey> decode_key(std::string_view encoded, std::string_view comment) {
  if (encoded.size() > kLongestKeyBytes)
    return fail(Errc::kTooLarge, "the key is longer than any real one", kMakeNewKey);
  const std::optional<std::string> blob = from_base64(encoded);
  const std::vector<std::string_view> parts = blob ? parts_of_key(*blob) : std::vector<std::string_view>();
  if (parts.empty()) return fail(Errc::kBadValue, "the key is cut short or damaged", kCopyKeyAgain);
  if (parts.front().contains("-cert-"))
    return fail(Errc::kBadValue, "this is a certificate", "give the public key that it was made for");
  if (parts.front() == "ssh-dss") return fail(Errc::kBadValue, "OpenSSH no longer takes DSA keys", kMakeNewKey);
  const auto* layout = std::ranges::find(kKeyLayouts, parts.front(), &KeyLayout::type);
  if (layout == kKeyLayouts.end()) return fail(Errc::kBadValue, "the key is of an unknown type", kMakeNewKey);
  if (parts.size() != layout->parts ||
      (layout->key_length != 0 && parts[layout->key_part].size() != layout->key_length))
    return fail(Errc::kBadValue, "the key is cut short or damaged", kCopyKeyAgain);
  if (const std::size_t bits = bits_in(parts[layout->key_part]); layout->type == "ssh-rsa" && bits < kLeastRsaBits)
    return fail(Errc::kBadValue, fmt::format("the RSA key has {} bits, and needs {}", bits, kLeastRsaBits),
                kMakeNewKey);
  return SshKey{
      .type = std::string(layout->type), .blob = *blob, .comment = std::string(comment.substr(0, limits::kLabelBytes))};
}

// Its first word, and the rest.
std::pair<std::string_view, std::string_view> cut_key_word(std::string_view text) {
  const std::size_t end = std::min(text.find_first_of(" \t"), text.size());
  return {text.substr(0, end), trim(text.substr(end))};
}

Result<SshKey> parse_key_line(std::string_view line) {
  const auto [type, rest] = cut_key_word(line);
  if (!names_key_type(type)) {
    if (std::ranges::any_of(split(rest, ' '), names_key_type)) {
      return fail(Errc::kBadValue, "something stands before the key, and options such as from= would not be kept",
                  "give the key alone, or keep the line in ~/.ssh/authorized_keys");
    }
    return fail(Errc::kBadValue, "this is not a public key, which starts with a word such as ssh-ed25519",
                kCopyKeyAgain);
  }
  const auto [encoded, comment] = cut_key_word(rest);
  MUSTER_ASSIGN(SshKey key, decode_key(encoded, comment));
  if (key.type == type) return key;
  return fail(Errc::kBadValue, fmt::format("the key is of the type {}, and its line names another", key.type),
              kCopyKeyAgain);
}

// RFC 4716: headers, which a backslash continues, and then the key over several lines.
Result<SshKey> parse_key_block(std::span<const std::string_view> lines) {
  std::string encoded;
  std::string comment;
  std::string header;
  for (const std::string_view line : lines) {
    if (header.empty() && !line.contains(':')) {
      encoded += line;
    } else if (header += line; header.ends_with('\\')) {
      header.pop_back();
    } else {
      if (const auto [name, value] = cut(header, ':'); equals_ignoring_case(name, "Comment")) comment = trim(*value);
      header.clear();
    }
  }
  if (comment.size() >= 2 && comment.starts_with('"') && comment.ends_with('"'))
    comment = comment.substr(1, comment.size() - 2);
  return decode_key(encoded, comment);
}

Result<> refuse_other_key_files(std::string_view text) {
  if (text.contains("PuTTY-User-Key-File")) {
    return fail(Errc::kBadValue, "this is PuTTY's private key, which must stay on your own computer",
                "open it in PuTTYgen, and give the public key that is shown there");
  }
  if (text.contains("PRIVATE KEY")) {
    return fail(Errc::kBadValue, "this is a private key, which must stay on your own computer",
                "give the file beside it whose name ends in .pub");
  }
  if (text.contains("-----BEGIN ")) {
    return fail(Errc::kBadValue, "this is in PEM, which is not how OpenSSH keeps a public key",
                "convert it with `ssh-keygen -i -m PKCS8 -f FILE`");
  }
  return {};
}

}  // namespace

std::string SshKey::line() const { return fmt::format("{} {}", type, to_base64(blob)); }

Result<std::vector<SshKey>> parse_ssh_keys(std::string text) {
  text = clean_saved_text(std::move(text)).text;
  MUSTER_TRY(refuse_other_key_files(text));
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  for (std::size_t at = 0; (at = text.find(kNoBreakSpace, at)) != std::string::npos;)
    text.replace(at, kNoBreakSpace.size(), "  ");
  std::vector<std::string_view> lines = split(text, '\n');
  std::ranges::transform(lines, lines.begin(), trim);

  std::vector<SshKey> keys;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    if (line->empty() || line->starts_with('#')) continue;
    const auto first = line;
    if (*line == "---- BEGIN SSH2 PUBLIC KEY ----")
      line = std::find(line, lines.end(), "---- END SSH2 PUBLIC KEY ----");
    if (line == lines.end()) return fail(Errc::kBadValue, "the key has no END line", "copy the whole file again");
    Result<SshKey> key = line == first ? parse_key_line(*line) : parse_key_block({first + 1, line});
    if (!key) return fail_within(fmt::format("line {}", first - lines.begin() + 1), std::move(key).error());
    keys.push_back(*std::move(key));
  }
  if (keys.empty()) return fail(Errc::kBadValue, "there is no key in it", "give a file such as ~/.ssh/id_ed25519.pub");
  return keys;
}

}  // namespace muster
