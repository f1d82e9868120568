// Splitting, numbers, escaping, and files as editors save them.
#include "base/text.h"

#include <algorithm>
#include <csignal>

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "base/saved_text.h"
#include "base/system.h"

namespace muster {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(Text, SplitKeepsEmptyPartsAndSplitListDropsThem) {
  EXPECT_THAT(split("a,,b,", ','), ElementsAre("a", "", "b", ""));
  EXPECT_THAT(split("", ','), IsEmpty());
  EXPECT_THAT(split_list(" a , ,b,"), ElementsAre("a", "b"));
}

RC_GTEST_PROP(Text, JoiningUndoesSplitting, ()) {
  const auto text = *rc::gen::container<std::string>(rc::gen::element('a', ',', ' '));
  const std::vector<std::string_view> parts = split(text, ',');
  RC_ASSERT(join(std::vector<std::string>(parts.begin(), parts.end()), ",") == text);
}

TEST(Text, NumbersAreWholeAndInRange) {
  EXPECT_EQ(parse_unsigned("007", 7), 7U);
  EXPECT_EQ(parse_signed("+5"), 5);
  EXPECT_EQ(parse_signed("-5"), -5);
  EXPECT_FALSE(parse_unsigned("8", 7));
  EXPECT_FALSE(parse_signed("+-5"));
  for (const char* text : {"", " 1", "1 ", "-1", "+1", "1.0", "0x1", "18446744073709551616"}) {
    EXPECT_FALSE(parse_unsigned(text)) << text;
  }
}

TEST(Text, SuggestsOnlyWhatIsClose) {
  const std::vector<std::string_view> names{"general", "debug"};
  EXPECT_EQ(nearest("Genral", names), "general");
  EXPECT_EQ(nearest("gpu", names), std::nullopt);
}

TEST(Printable, LeavesOrdinaryTextAlone) {
  for (const char* text : {"a b|c\\n", "größe", "日本語", "\U0001f680"}) EXPECT_EQ(printable(text), text);
}

TEST(Printable, EscapesWhatCouldSteerATerminal) {
  EXPECT_EQ(printable("a\nb\tc\r"), "a\\nb\\tc\\r");
  EXPECT_EQ(printable("\x1b[2J\x7f\0"s), "\\x1b[2J\\x7f\\x00");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");                                // CSI
  EXPECT_EQ(printable(std::string{'\xe2', '\x80', '\xae'}), "\\xe2\\x80\\xae");  // Right-to-left override
}

TEST(Printable, EscapesMalformedUtf8) {
  EXPECT_EQ(printable("\xff"), "\\xff");
  EXPECT_EQ(printable("\xe2\x82"), "\\xe2\\x82");           // Cut short
  EXPECT_EQ(printable("\xc0\x8a"), "\\xc0\\x8a");           // An overlong line feed
  EXPECT_EQ(printable("\xed\xa0\x80"), "\\xed\\xa0\\x80");  // A surrogate
}

RC_GTEST_PROP(Printable, GivesWellFormedTextWithNoControls, (const std::string& bytes)) {
  const std::string text = printable(bytes);
  RC_ASSERT(std::ranges::none_of(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }));
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(utf8_length(rest))) {
    RC_ASSERT(utf8_length(rest) > 0U);
  }
  RC_ASSERT(printable(text) == text);
}

TEST(SavedText, PlainTextIsUntouched) {
  const CleanText clean = clean_saved_text("printf 'a\rb'\n");
  EXPECT_EQ(clean.text, "printf 'a\rb'\n");
  EXPECT_THAT(clean.removed, IsEmpty());
}

TEST(SavedText, SaysWhatItRemoved) {
  const CleanText windows = clean_saved_text("\xef\xbb\xbf#!a\r\nb\rc\r\n");
  EXPECT_EQ(windows.text, "#!a\nb\rc\n");
  EXPECT_THAT(windows.removed, ElementsAre("a byte-order mark", "Windows line ends"));
  EXPECT_EQ(clean_saved_text("a\rb\r").text, "a\nb\n");
}

TEST(SavedText, ReadsUtf16BeyondAscii) {
  EXPECT_EQ(clean_saved_text("\xff\xfe\xe4\x00\x3d\xd8\x80\xde"s).text, "ä\U0001f680");
  EXPECT_EQ(clean_saved_text("\xfe\xff\xd8\x3d"s).text, "\ufffd");
}

RC_GTEST_PROP(SavedText, EveryWayOfSavingGivesTheSameScript, (bool crlf, bool utf16, bool big_endian, bool mark)) {
  const std::string script = "#!" + *rc::gen::container<std::string>(rc::gen::element('a', ' ', '\n', '#'));
  std::string saved;
  const auto put = [&](char c) {
    saved += utf16 ? std::string{big_endian ? '\0' : c, big_endian ? c : '\0'} : std::string{c};
  };
  if (mark && utf16) saved = big_endian ? "\xfe\xff" : "\xff\xfe";
  if (mark && !utf16) saved = "\xef\xbb\xbf";
  for (const char c : script) {
    if (crlf && c == '\n') put('\r');
    put(c);
  }
  const CleanText clean = clean_saved_text(saved);
  RC_ASSERT(clean.text == script);
  RC_ASSERT(clean.removed.empty() == (saved == script));
}

TEST(Names, SignalsAreReadInEverySpelling) {
  for (const char* text : {"USR1", "SIGUSR1", "sigusr1", "10"}) EXPECT_EQ(parse_signal(text).value(), SIGUSR1) << text;
  for (const char* text : {"", "SIG", "0", "65", "-9", "NOSUCH"}) EXPECT_FALSE(parse_signal(text)) << text;
}

TEST(Names, UsersAndGroupsAreNamesOrNumbers) {
  EXPECT_EQ(parse_user("root").value(), 0U);
  EXPECT_EQ(parse_user("54321").value(), 54321U);
  EXPECT_EQ(parse_group("root").value(), 0U);
  EXPECT_FALSE(parse_user("no such user"));
  EXPECT_FALSE(parse_user("4294967295"));
  EXPECT_EQ(user_name(4'000'000'000), "4000000000");
}

}  // namespace
}  // namespace muster
