#include "model/notice_rules.h"

#include "support/sample_cluster.h"

namespace muster {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string verdict_on_notices(const std::string& text) {
  const ConfigEntry file = ConfigEntry::parse(text).value();
  return test::refusal(read_notice_rules(file.find("notices"), test::two_hosts()));
}

TEST(NoticeRules, MistakesAreNamedWithTheirLine) {
  const std::string hook = "[[notices.webhooks]]\nname = 'chat'\nurl_file = '/etc/url'\n";
  const std::string whole_hook = hook + "events = ['FAIL']\n";
  EXPECT_EQ(verdict_on_notices(whole_hook), "accepted");
  EXPECT_THAT(verdict_on_notices(hook), HasSubstr("has no events"));
  EXPECT_THAT(verdict_on_notices(hook + "events = []"), HasSubstr("line 4: the webhook chat has no events"));
  EXPECT_THAT(verdict_on_notices(hook + "events = ['premption']"), HasSubstr("did you mean preemption?"));
  EXPECT_THAT(verdict_on_notices(whole_hook + "partitions = ['debug', 'gpu']"), HasSubstr("no partition 'gpu'"));
  EXPECT_THAT(verdict_on_notices(whole_hook + whole_hook), HasSubstr("line 6: there are two webhooks named chat"));
  EXPECT_THAT(verdict_on_notices("[notices]\nsendmail = 'msmtp'"), HasSubstr("must be a full path"));
  EXPECT_THAT(verdict_on_notices("[notices]\nmail_domain = '@lab.example'"), HasSubstr("without the @"));
  EXPECT_THAT(verdict_on_notices("[notices]\nmail_from = 'Ana <ana@lab>'"), HasSubstr("is not a mail address"));
  EXPECT_THAT(verdict_on_notices("[notices]\ntime_limit = 'unlimited'"), HasSubstr("line 2"));
}

TEST(NoticeRules, AnAddressInTheFileIsRefusedWithoutBeingRepeated) {
  for (const std::string key : {"url", "url_file"}) {
    EXPECT_THAT(verdict_on_notices("[[notices.webhooks]]\n" + key + " = 'https://chat.example/T0KEN'"),
                AllOf(HasSubstr("url_file ="), Not(HasSubstr("T0KEN"))));
  }
}

TEST(NoticeRules, AMailAddressIsOnlyThat) {
  for (const char* text : {"ana", "o'neil+jobs@lab.example", "a.b_c-d@x"}) EXPECT_TRUE(is_mail_address(text)) << text;
  for (const char* text : {"", "-oQ", "|run", "/etc/passwd", "a b", "a\nBcc: b", "a@", "@b", "a@b@c", "<a@b>", ":x:"})
    EXPECT_FALSE(is_mail_address(text)) << text;
}

}  // namespace
}  // namespace muster
