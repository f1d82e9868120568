#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/files.h"
#include "launch/descriptors.h"
#include "supervisor/task_streams.h"

namespace muster::supervisor {
namespace {

launch::Pipe new_pipe() { return launch::make_pipe(::geteuid()).value(); }

RC_GTEST_PROP(LineShaper, GivesTheSameHoweverTheBytesArrive, (bool whole_lines)) {
  const auto piece = rc::gen::container<std::string>(rc::gen::element('a', '\r', '\n'));
  LineShaper by_pieces("1: ", whole_lines);
  std::string all;
  std::string shaped;
  for (const std::string& bytes : *rc::gen::container<std::vector<std::string>>(piece)) {
    all += bytes;
    shaped += by_pieces.feed(bytes);
    RC_ASSERT(!whole_lines || shaped.empty() || shaped.ends_with('\n'));
  }
  LineShaper at_once("1: ", true);
  const std::string lines = at_once.feed(all);
  RC_ASSERT(shaped + by_pieces.finish() == lines + at_once.finish());
}

TEST(LineShaper, EndsALastLineOnlyIfItIsLabelled) {
  LineShaper labelled(launch::task_label(3, 11), true);
  EXPECT_EQ(labelled.feed("a\n\nb"), " 3: a\n 3: \n");
  EXPECT_EQ(labelled.finish(), " 3: b\n");
  LineShaper plain("", true);
  EXPECT_EQ(plain.feed("b"), "");
  EXPECT_EQ(plain.finish(), "b");
}

TEST(LineShaper, DoesNotHoldAnEndlessLine) {
  const std::string line(LineShaper::kLongestLine, 'x');
  EXPECT_EQ(LineShaper("", true).feed(line), line);
}

TEST(TaskOutputs, WaitForRoomAndNotForAWriterThatLingers) {
  wire::EventLoop loop;
  bool room = false;
  std::string received;
  TaskOutputs outputs(loop, [&] { return room; });
  launch::Pipe pipe = new_pipe();
  outputs.add(std::move(pipe.reader), LineShaper("", true), [&](const std::string& bytes) { received += bytes; });
  ASSERT_TRUE(write_all(pipe.writer.get(), "one\ntwo"));
  EXPECT_FALSE(outputs.drain());
  EXPECT_EQ(received, "");
  room = true;
  EXPECT_TRUE(outputs.drain());
  EXPECT_EQ(received, "one\ntwo");
}

TEST(TaskInputs, ReachEveryTaskAndThenEnd) {
  wire::EventLoop loop;
  TaskInputs inputs(loop, [] {});
  std::array pipes{new_pipe(), new_pipe()};
  for (launch::Pipe& pipe : pipes) inputs.add(std::move(pipe.writer), 0);
  ASSERT_TRUE(inputs.feed("ab") && inputs.feed("c") && inputs.feed(""));
  for (const launch::Pipe& pipe : pipes) EXPECT_EQ(read_all(pipe.reader.get(), 10, "input").value(), "abc");
}

TEST(TaskInputs, StopAskingWhileATaskLagsFarBehind) {
  wire::EventLoop loop;
  bool asked = true;
  TaskInputs inputs(loop, [&] { asked = true; });
  launch::Pipe unread = new_pipe();
  inputs.add(std::move(unread.writer), 0);
  const std::string block(65'536, 'x');
  for (int blocks = 0; blocks < 1000 && std::exchange(asked, false); ++blocks) ASSERT_TRUE(inputs.feed(block));
  EXPECT_FALSE(asked);
  EXPECT_FALSE(inputs.feed(block));
}

}  // namespace
}  // namespace muster::supervisor
