#include "files/upload.h"

#include <atomic>
#include <latch>
#include <thread>

#include "files/draft.h"
#include "files/site.h"

namespace muster::files {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Uploading : public Site {
 public:
  Place target() const { return *allowed.follow(path); }
  std::string version() const { return version_of(*status_in(target().folder, "data")); }
  Append from(std::uint64_t offset) const { return {.id = id, .offset = offset, .replaces = std::string(kAnyVersion)}; }

  std::string path = home + "/data";
  UploadId id{.key = "k", .size = 6};
};

TEST_F(Uploading, DraftNamesStayTheSameBetweenReleases) {
  EXPECT_EQ(draft_name("data.csv", "6/k"), ".data.csv.a9f294154e977a88.muster-part");
  EXPECT_EQ(target_of_draft(draft_name("data.csv", "6/k")), "data.csv");
  EXPECT_EQ(target_of_draft(".muster-part"), std::nullopt);
}

TEST_F(Uploading, TheLongestNameCanBeSaved) {
  path = home + "/" + std::string(255, 'x');
  ASSERT_TRUE(save(target(), {}, pieces({"text"})));
  EXPECT_EQ(text_of(path), "text");
}

TEST_F(Uploading, ASaveThatIsCutLeavesNothing) {
  put(path, "old");
  EXPECT_FALSE(save(target(), {version()}, pieces({"new"}, true)));
  EXPECT_EQ(text_of(path), "old");
  EXPECT_THAT(list_folder(home), ElementsAre("data"));
}

TEST_F(Uploading, AChangeWhileTheContentComesIsAConflict) {
  for (const bool existed : {false, true}) {
    const Source slow = [&]() -> Result<std::string_view> {
      put(path, existed ? "theirs again" : "theirs");
      return "";
    };
    EXPECT_THAT(cause_of(save(target(), {existed ? version() : ""}, slow)),
                HasSubstr(existed ? "has changed" : "already exists"));
    EXPECT_EQ(text_of(path), existed ? "theirs again" : "theirs");
    EXPECT_THAT(list_folder(home), ElementsAre("data"));
  }
}

TEST_F(Uploading, OfSavesOverOneVersionExactlyOneSucceeds) {
  for (int round = 0; round < 10; ++round) {
    put(path, "old");
    const Save request{version()};
    std::atomic<int> successes = 0;
    std::latch all_written(4);
    const Source together = [&]() -> Result<std::string_view> {
      all_written.arrive_and_wait();
      return "";
    };
    std::vector<std::jthread> savers(4);
    for (std::jthread& saver : savers)
      saver = std::jthread([&] { successes += save(target(), request, together) ? 1 : 0; });
    savers.clear();
    EXPECT_EQ(successes, 1);
  }
}

TEST_F(Uploading, AReplacedFileKeepsItsModeAndIsNeverMoreOpen) {
  put(path, "old");
  ::chmod(path.c_str(), 0750);
  ASSERT_TRUE(append(target(), from(0), pieces({"abc"})));
  EXPECT_EQ(status_in(target().folder, draft_name("data", "6/k"))->st_mode & 0777, 0600);
  ASSERT_TRUE(append(target(), from(3), pieces({"def"})));
  EXPECT_EQ(status_in(target().folder, "data")->st_mode & 0777, 0750);
}

TEST_F(Uploading, ItResumesFromWhatArrived) {
  put(path, "old");
  EXPECT_FALSE(append(target(), from(0), pieces({"ab", "cd"}, true)));
  EXPECT_EQ(text_of(path), "old");
  EXPECT_EQ(find_upload(target(), id).offset, 4);
  EXPECT_EQ(find_upload(target(), {.key = "other", .size = 6}).offset, 0);

  EXPECT_THAT(cause_of(append(target(), from(0), pieces({"abcdef"}))), HasSubstr("has 4 bytes, not 0"));
  EXPECT_THAT(cause_of(append(target(), from(4), pieces({"efg"}))), HasSubstr("past the upload's size"));
  EXPECT_TRUE(append(target(), from(4), pieces({"ef"}))->saved);
  EXPECT_EQ(text_of(path), "abcdef");
  EXPECT_THAT(list_folder(home), ElementsAre("data"));
}

TEST_F(Uploading, ADraftThatWasPlantedIsNotWritten) {
  const std::string draft = home + "/" + draft_name("data", "6/k");
  link(draft, outside + "/new");
  EXPECT_FALSE(append(target(), from(0), pieces({"abcdef"})));
  std::filesystem::remove(draft);

  put(outside + "/empty", "");
  std::filesystem::create_hard_link(outside + "/empty", draft);
  EXPECT_THAT(cause_of(append(target(), from(0), pieces({"abcdef"}))), HasSubstr("not an upload of yours"));
  EXPECT_EQ(text_of(outside + "/new"), "(missing)");
  EXPECT_EQ(text_of(outside + "/empty"), "");
}

}  // namespace
}  // namespace muster::files
