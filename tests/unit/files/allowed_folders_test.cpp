#include <fcntl.h>

#include <thread>

#include "files/arrange.h"
#include "files/download.h"
#include "files/site.h"
#include "files/upload.h"

namespace muster::files {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

class Allowed : public Site {
 protected:
  std::string fetch(const std::string& path) const {
    const Result<OpenDownload> download = open_download(allowed, path, {});
    if (!download) return download.error().cause;
    std::string bytes;
    EXPECT_TRUE(send_download(*download, [&](std::string_view piece) -> Result<> {
      bytes += piece;
      return {};
    }));
    return bytes;
  }

  Result<Saved> overwrite(const std::string& path) const {
    MUSTER_ASSIGN(const Place place, allowed.follow(path));
    return save(place, {std::string(kAnyVersion)}, pieces({"written"}));
  }

  // Exchanges two names for as long as it lives.
  static std::jthread keep_swapping(const std::string& a, const std::string& b) {
    return std::jthread([a, b](const std::stop_token& stop) {
      while (!stop.stop_requested()) ::renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE);
    });
  }

  // Until the attempt has both succeeded and been refused many times, which shows that the race was run.
  static void race(const std::function<bool()>& attempt) {
    std::array<int, 2> outcomes{};
    for (int round = 0; round < 1'000'000 && std::ranges::min(outcomes) < 100; ++round) ++outcomes[attempt() ? 1 : 0];
    EXPECT_GE(std::ranges::min(outcomes), 100);
  }
};

TEST_F(Allowed, PatternsNameTheUserAndTheJobsVariables) {
  ::setenv("FILES_TEST_SCRATCH", scratch.c_str(), 1);
  std::filesystem::create_directory(scratch + "/alice");
  const std::vector<std::string> patterns{"~/", "$HOME", "$FILES_TEST_SCRATCH/$USER", "$UNSET/", "/$UNSET", "/missing"};
  EXPECT_THAT(AllowedFolders(patterns, {.name = "alice", .home = home}).existing(),
              ElementsAre(home, scratch + "/alice"));
}

TEST_F(Allowed, PathsAreTidiedOrRefused) {
  EXPECT_EQ(allowed.tidy("~//a/./b/"), home + "/a/b");
  EXPECT_EQ(allowed.tidy("/."), "/");
  EXPECT_THAT(cause_of(allowed.tidy("~/a/../b")), HasSubstr("has '..'"));
  EXPECT_THAT(cause_of(allowed.tidy("~bob/a")), HasSubstr("not a whole path"));
  EXPECT_THAT(cause_of(allowed.tidy(std::string("~/a\0b", 5))), HasSubstr("zero byte"));
  EXPECT_THAT(cause_of(allowed.tidy(std::string(5000, '/'))), HasSubstr("longer than"));
}

TEST_F(Allowed, LinksWorkWhereverTheyEndInside) {
  put(scratch + "/data", "data");
  link(home + "/absolute", scratch + "/data");
  link(home + "/relative", "../scratch/data");
  link(home + "/folder", scratch);
  link(home + "/chain", "folder/../home/relative");
  for (const char* name : {"/absolute", "/relative", "/folder/data", "/chain"}) EXPECT_EQ(fetch(home + name), "data");

  ASSERT_TRUE(overwrite(home + "/chain"));
  EXPECT_EQ(text_of(scratch + "/data"), "written");
  EXPECT_TRUE(std::filesystem::is_symlink(home + "/chain"));
}

TEST_F(Allowed, NoLinkLeadsOut) {
  link(home + "/file", outside + "/secret");
  link(home + "/folder", outside);
  link(home + "/up", "..");
  link(home + "/chain", "file");
  link(home + "/dangling", outside + "/new");
  link(home + "/magic", "/proc/self/root" + outside + "/secret");
  for (const char* name :
       {"/file", "/folder", "/folder/secret", "/up", "/chain", "/dangling", "/magic", "-of-another/secret"}) {
    EXPECT_THAT(fetch(home + name), HasSubstr("outside the allowed folders")) << name;
    EXPECT_THAT(cause_of(overwrite(home + name)), HasSubstr("outside the allowed folders")) << name;
  }
  EXPECT_THAT(list_folder(outside), ElementsAre("secret"));
  EXPECT_EQ(text_of(outside + "/secret"), "secret");
}

TEST_F(Allowed, ALoopOfLinksEnds) {
  link(home + "/loop", "loop");
  EXPECT_THAT(fetch(home + "/loop"), HasSubstr("Too many levels of symbolic links"));
}

TEST_F(Allowed, AnAllowedFolderIsNotItselfMovedOrDeleted) {
  EXPECT_THAT(cause_of(remove_entry(allowed, home, true)), HasSubstr("itself one of the allowed folders"));
  EXPECT_THAT(cause_of(move_entry(allowed, scratch, home + "/inside")), HasSubstr("itself one of the allowed folders"));
}

TEST_F(Allowed, DeletingTakesLinksAndNotWhatTheyLeadTo) {
  ASSERT_TRUE(make_folder(allowed, home + "/a/b", true));
  link(home + "/a/b/out", outside);
  link(home + "/out", outside);
  EXPECT_THAT(cause_of(remove_entry(allowed, home + "/a", false)), HasSubstr("not empty"));
  EXPECT_TRUE(remove_entry(allowed, home + "/a", true));
  EXPECT_TRUE(remove_entry(allowed, home + "/out", true));
  EXPECT_THAT(list_folder(home), ElementsAre());
  EXPECT_EQ(text_of(outside + "/secret"), "secret");
}

TEST_F(Allowed, AFolderSwappedForALinkNeverLeadsOut) {
  std::filesystem::create_directory(home + "/a");
  put(home + "/a/secret", "mine");
  link(home + "/b", outside);
  const std::jthread swapper = keep_swapping(home + "/a", home + "/b");
  race([&] {
    const std::string text = fetch(home + "/a/secret");
    EXPECT_NE(text, "secret");
    return text == "mine";
  });
  int made = 0;
  race([&] { return make_folder(allowed, home + "/a/" + std::to_string(++made), false).has_value(); });
  race([&] { return overwrite(home + "/a/secret").has_value(); });
  EXPECT_THAT(list_folder(outside), UnorderedElementsAre("secret"));
  EXPECT_EQ(text_of(outside + "/secret"), "secret");
}

TEST_F(Allowed, AFileSwappedForALinkNeverLeadsOut) {
  put(home + "/a", "mine");
  link(home + "/b", outside + "/secret");
  const std::jthread swapper = keep_swapping(home + "/a", home + "/b");
  race([&] {
    const std::string text = fetch(home + "/a");
    EXPECT_NE(text, "secret");
    return text == "mine";
  });
}

}  // namespace
}  // namespace muster::files
