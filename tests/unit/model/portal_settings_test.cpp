#include "model/portal_settings.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace muster {
namespace {

std::string web_mistake(const std::string& lines) {
  const Result<PortalSettings> settings = parse_portal_settings("[web]\n" + lines);
  return settings ? "none" : settings.error().cause;
}

TEST(PortalSettings, WritesTheUrlAsABrowserDoes) {
  EXPECT_EQ(parse_portal_settings("web.url = 'HTTPS://Hpc.Example:443/'").value().url, "https://hpc.example");
  EXPECT_EQ(parse_portal_settings("web.url = 'https://[::1]:8443'").value().url, "https://[::1]:8443");
}

TEST(PortalSettings, NamesEachMistake) {
  const std::string client = "[web.oidc]\nclient_id = 'muster'\n";
  const std::string sound = client + "issuer = 'https://id.example'\nuser_claim = 'email'\n";
  EXPECT_EQ(web_mistake(sound), "none");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"url = 'hpc.example'", "line 2: url must be a site's address"},
      {"url = 'https://hpc.example/portal'", "with no path"},
      {"certificate_file = '/a'", "has no key_file"},
      {"login_lifetime = 'UNLIMITED'", "cannot be unlimited"},
      {"passwords = true", "unknown key 'passwords'"},
      {client + "issuer = 'https://id.example'", "has no user_claim"},
      {client + "issuer = 'http://id.example'\nuser_claim = 'sub'", "must start with https://"},
      {sound + "user_suffix = 'lab.example'", "must start with @"},
      {sound + "label = ''", "label is empty"},
      {sound + "client_secret = 'hunter2'", "line 6: the client's secret is in a file that every user can read"},
  };
  for (const auto& [lines, cause] : cases) EXPECT_THAT(web_mistake(lines), testing::HasSubstr(cause)) << lines;
}

}  // namespace
}  // namespace muster
