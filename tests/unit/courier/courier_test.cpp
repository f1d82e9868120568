#include "base/files.h"
#include "base/text.h"
#include "courier/mail.h"
#include "courier/webhook.h"
#include "support/sample_cluster.h"
#include "support/scratch_folder.h"

namespace muster::courier {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

TEST(Mail, ASubjectCannotAddAHeader) {
  EXPECT_THAT(compose_mail({.to = "ana", .subject = "a\r\nBcc: eve"}, ""),
              AllOf(HasSubstr(R"(Subject: a\r\nBcc: eve)"), Not(HasSubstr("\nBcc")), Not(HasSubstr("From:"))));
}

TEST(Mail, ALongSubjectOutsideAsciiIsFoldedBetweenCharacters) {
  std::string subject;
  for (int i = 0; i < 50; ++i) subject += "ö";
  const std::string mail = compose_mail({.to = "ana", .subject = subject}, "");
  for (const std::string_view line : split(mail, '\n')) {
    EXPECT_LE(line.size(), 76U);
    EXPECT_THAT(line, Not(HasSubstr("=C3?=")));
  }
  EXPECT_THAT(mail, HasSubstr("Subject: =?UTF-8?Q?=C3=B6"));
}

TEST(Mail, OnlyAnUnknownUserOrABadMessageIsHopeless) {
  const test::ScratchFolder folder;
  const auto after = [&](const std::string& script) {
    EXPECT_TRUE(replace_file(folder / "sendmail", "#!/bin/sh\n" + script, 0700));
    return deliver_mail({.notice = {.to = "ana"}, .sendmail = folder / "sendmail"});
  };
  EXPECT_EQ(after("exit 0").problem, "");
  EXPECT_TRUE(after("exit 67").hopeless);
  EXPECT_FALSE(after("exit 75").hopeless);
  EXPECT_EQ(after(R"(printf 'no\033 relay\nmore' >&2; exit 1)").problem,
            R"(sendmail exited with status 1: no\x1b relay)");
  EXPECT_EQ(after("kill -9 $$").problem, "sendmail was killed by signal 9");
}

TEST(Webhook, TheAddressIsReadAsPeopleSaveItAndNeverRepeated) {
  const test::ScratchFolder folder;
  const auto read = [&](std::string_view text) {
    EXPECT_TRUE(replace_file(folder / "url", text, 0640));
    return read_url(folder / "url");
  };
  EXPECT_EQ(read("\xef\xbb\xbf https://chat.example/secret\r\n\r\n").value(), "https://chat.example/secret");
  for (const char* text : {"", "file:///secret", "chat.example/secret", "https://a/secret\nhttps://b/secret"})
    EXPECT_THAT(test::refusal(read(text)), AllOf(HasSubstr("does not hold"), Not(HasSubstr("secret"))));
}

}  // namespace
}  // namespace muster::courier
