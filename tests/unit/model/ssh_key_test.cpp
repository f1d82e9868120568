#include "model/ssh_key.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "base/base64.h"
#include "model/access_list.h"
#include "model/ssh_address.h"

namespace muster {
namespace {

std::string key_text(std::initializer_list<std::string> parts) {
  std::string blob;
  for (const std::string& part : parts)
    blob += std::string{0, 0, static_cast<char>(part.size() >> 8), static_cast<char>(part.size())} + part;
  return to_base64(blob);
}

std::string sample_key() { return key_text({"ssh-ed25519", std::string(32, 'k')}); }

std::string outcome_of_key(const std::string& text) {
  const auto keys = parse_ssh_keys(text);
  return keys ? keys->front().line() + "|" + keys->front().comment : keys.error().cause;
}

TEST(Base64, MatchesTheStandardsExamples) {
  EXPECT_EQ(to_base64("f") + to_base64("fo") + to_base64("foobar"), "Zg==Zm8=Zm9vYmFy");
  EXPECT_EQ(to_base64("\xfb\xff", Base64::kUrl), "-_8");
  EXPECT_EQ(from_base64("Zm9v!"), std::nullopt);
  EXPECT_EQ(from_base64("Zm-v"), std::nullopt);
}

RC_GTEST_PROP(Base64, ReadsWhatItWrites, (const std::string& bytes, bool url)) {
  const Base64 form = url ? Base64::kUrl : Base64::kPadded;
  RC_ASSERT(from_base64(to_base64(bytes, form), form).value() == bytes);
}

TEST(SshKeys, AreTheSameHoweverTheyWereSaved) {
  const std::string key = sample_key();
  const std::string line = "ssh-ed25519 " + key + " ana at home";
  std::string wide = "\xff\xfe";
  for (const char c : line + "\r\n") wide += std::string{c, '\0'};
  const std::string block = "---- BEGIN SSH2 PUBLIC KEY ----\r\nComment: \"ana \\\r\nat home\"\r\n" +
                            key.substr(0, 64) + "\r\n" + key.substr(64) + "\r\n---- END SSH2 PUBLIC KEY ----";
  for (const std::string& text : {line, "\xef\xbb\xbf" + line + "\r\n", "# mine\n\n  " + line + " \n", wide, block,
                                  "ssh-ed25519\xc2\xa0" + key + "\tana at home"}) {
    EXPECT_EQ(outcome_of_key(text), "ssh-ed25519 " + key + "|ana at home") << text;
  }
}

TEST(SshKeys, AreRefusedWithTheCause) {
  const std::string key = sample_key();
  const std::vector<std::pair<std::string, std::string>> causes{
      {"", "no key"},
      {"-----BEGIN OPENSSH PRIVATE KEY-----\nabc", "private key"},
      {"PuTTY-User-Key-File-3: ssh-ed25519", "PuTTY's private key"},
      {"-----BEGIN PUBLIC KEY-----", "PEM"},
      {"from=\"192.0.2.1\" ssh-ed25519 " + key, "options"},
      {key, "not a public key"},
      {"ssh-ed25519 " + key.substr(0, 40) + "\n" + key.substr(40), "cut short"},
      {"ssh-ed25519 " + key_text({"ssh-ed25519", "short"}), "cut short"},
      {"ssh-rsa " + key, "names another"},
      {"ssh-rsa " + key_text({"ssh-rsa", "\x03", std::string(128, '\xff')}), "has 1024 bits"},
      {"ssh-dss " + key_text({"ssh-dss"}), "DSA"},
      {"ssh-x " + key_text({"ssh-ed25519-cert-v01@openssh.com"}), "certificate"},
      {"---- BEGIN SSH2 PUBLIC KEY ----\n" + key, "no END line"}};
  for (const auto& [text, cause] : causes) EXPECT_THAT(outcome_of_key(text), testing::HasSubstr(cause)) << text;
}

TEST(SshAddresses, MayHaveAPort) {
  const auto read = [](std::string_view text) {
    const Result<SshAddress> address = parse_ssh_address(text);
    return address ? address->host + " " + std::to_string(address->port) : "refused";
  };
  EXPECT_EQ(read("login.example.org"), "login.example.org 22");
  EXPECT_EQ(read("192.0.2.1:2222"), "192.0.2.1 2222");
  EXPECT_EQ(read("2001:db8::1"), "2001:db8::1 22");
  EXPECT_EQ(read("[2001:db8::1]:2222"), "2001:db8::1 2222");
  for (const char* bad : {"", "a:0", "a:b", "-oProxyCommand", "a b", "a\nHost *"})
    EXPECT_EQ(read(bad), "refused") << bad;
}

RC_GTEST_PROP(AccessLists, AgreeOnceTheChangesHaveBeenSent, ()) {
  const auto any_list = [] {
    SetAccess order;
    for (Uid uid = 1; uid < 5; ++uid) {
      order.users.push_back({.uid = uid,
                             .admin = *rc::gen::arbitrary<bool>(),
                             .keys = std::vector<std::string>(*rc::gen::inRange(0, 3), "key")});
    }
    AccessList list;
    list.apply(order);
    return list;
  };
  const AccessList wanted = any_list();
  AccessList by_changes = any_list();
  AccessList by_whole = any_list();
  by_changes.apply(wanted.changes_since(by_changes));
  by_whole.apply(wanted.whole());
  RC_ASSERT(by_changes.whole().users == wanted.whole().users);
  RC_ASSERT(by_whole.checksum() == wanted.checksum());
}

}  // namespace
}  // namespace muster
