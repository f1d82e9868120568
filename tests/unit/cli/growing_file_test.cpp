#include "cli/follow/growing_file.h"

#include <fcntl.h>
#include <poll.h>

#include "base/files.h"
#include "cli/follow/file_watch.h"
#include "support/sample_cluster.h"
#include "support/scratch_folder.h"

namespace muster::cli {
namespace {

void put_text(const std::string& path, std::string_view text, int mode) {
  ASSERT_TRUE(write_all(open_file(path, O_WRONLY | O_CREAT | mode).value().get(), text));
}

std::string news_in(GrowingFile& file, std::optional<TimePoint> not_before = {}) {
  std::string text;
  const auto keep = [&](std::string_view bytes) -> Result<> {
    text += bytes;
    return {};
  };
  return file.read_on(keep, not_before) ? text : "no file";
}

TEST(GrowingFile, GivesEachByteOnceAndStartsAgainIfTheFileIsRewritten) {
  const test::ScratchFolder folder;
  GrowingFile file(folder / "out");
  EXPECT_EQ(news_in(file), "no file");
  put_text(file.path(), "one\n", O_APPEND);
  EXPECT_EQ(news_in(file, current_time() + Seconds{60}), "");
  EXPECT_EQ(news_in(file), "one\n");
  put_text(file.path(), "two", O_APPEND);
  EXPECT_EQ(news_in(file), "two");
  put_text(file.path(), "longer than before", O_TRUNC);
  EXPECT_EQ(news_in(file), "longer than before");
  put_text(file.path(), "less", O_TRUNC);
  EXPECT_EQ(news_in(file), "less");
  EXPECT_EQ(news_in(file), "");
}

TEST(GrowingFile, FindsTheLastLines) {
  const test::ScratchFolder folder;
  const auto last = [&](std::uint64_t lines, const std::string& text) {
    put_text(folder / "out", text, O_TRUNC);
    GrowingFile file(folder / "out", lines);
    return news_in(file);
  };
  const std::string long_line = std::string(200'000, 'x') + "\n";
  EXPECT_EQ(last(2, "a\nb\nc\n"), "b\nc\n");
  EXPECT_EQ(last(1, "a\nb"), "b");
  EXPECT_EQ(last(9, "a\nb\n"), "a\nb\n");
  EXPECT_EQ(last(0, "a\n"), "");
  EXPECT_EQ(last(1, ""), "");
  EXPECT_EQ(last(2, "a\n" + long_line + "c\n"), long_line + "c\n");
}

TEST(FileWatch, WakesForEachFolderOnTheWayAndThenForWrites) {
  const test::ScratchFolder folder;
  const std::string path = folder / "logs/out";
  FileWatch watch;
  const auto wakes_for = [&](const auto& change) {
    watch.forget_events();
    (void)watch.cover(path);
    change();
    pollfd event{.fd = watch.fd(), .events = POLLIN};
    return ::poll(&event, 1, 0) > 0;
  };
  EXPECT_TRUE(wakes_for([&] { (void)make_folders(folder / "logs", 0700); }));
  EXPECT_TRUE(wakes_for([&] { put_text(path, "", O_APPEND); }));
  EXPECT_TRUE(wakes_for([&] { put_text(path, "line", O_APPEND); }));
  EXPECT_FALSE(wakes_for([&] { (void)read_file(path, 100); }));
  EXPECT_FALSE(watch.cover("/proc/self/status"));
}

}  // namespace
}  // namespace muster::cli
