#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <deque>
#include <set>

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "base/files.h"
#include "support/sample_cluster.h"
#include "support/scratch_folder.h"
#include "wire/channel.h"
#include "wire/messages.h"
#include "wire/socket.h"

namespace muster::wire {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::pair<FrameStream, FrameStream> connected_pair() {
  std::array<int, 2> ends{};
  ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data());
  return {FrameStream(Fd(ends[0])), FrameStream(Fd(ends[1]))};
}

TEST(Messages, ArePlainProtocolBuffers) {
  // Request { serial = 1: 5, body = 2: { GetPayload = 10: { job = 1: 300 } } }
  EXPECT_EQ(encode(Request{.serial = 5, .body = GetPayload{JobId{300}}}), "\x08\x05\x12\x05\x52\x03\x08\xac\x02"s);
}

TEST(Messages, FromANewerReleaseAreReadAsFarAsTheyAreKnown) {
  const Request extra_field = decode_request("\x08\x05\x12\x07\x52\x05\x08\xac\x02\x78\x01"s).value();
  EXPECT_EQ(std::get<GetPayload>(extra_field.body).job, JobId{300});
  const Request unknown_kind = decode_request("\x08\x05\x12\x03\xfa\x07\x00"s).value();
  EXPECT_TRUE(std::holds_alternative<std::monostate>(unknown_kind.body));
}

TEST(Messages, AreRefusedIfAPartThatIsLeftOutHasARequiredField) {
  const std::string launch_without_a_job{0x0a, 0x00};
  EXPECT_FALSE(wire::decode_order(launch_without_a_job));
}

TEST(Messages, ShowAPagesCursorWithoutBeingDecoded) {
  EXPECT_EQ(peek_more_after(encode(Reply{.serial = 3, .body = JobPage{.more_after = JobId{300}}})), JobId{300});
  EXPECT_EQ(peek_more_after(encode(Reply{.serial = 3, .body = JobPage{}})), std::nullopt);
  EXPECT_EQ(peek_more_after("\x12\x7f"), std::nullopt);
}

TEST(Messages, ThatAreMalformedAreRefused) {
  for (const std::string& bytes : {"\x12\x7f"s, "\x0a\x00"s, "\x10\x01"s, "\x08\xff"s, "\x00\x00"s}) {
    EXPECT_THAT(test::refusal(decode_request(bytes)), HasSubstr("malformed"));
  }
  EXPECT_FALSE(decode_order(encode(Order(Launch{})))) << "a job with no spec";
}

TEST(Messages, CannotUnfoldIntoMuchMoreMemoryThanTheirLimit) {
  const ListJobs many{.filter = {.recorded = std::vector<RecordedOption>(1'100'000)}};
  EXPECT_FALSE(decode_request(encode(Request{.body = many})));
}

RC_GTEST_PROP(Messages, SurviveTheRoundTrip,
              (const std::string& name, std::int32_t nice, bool requeue, const std::vector<std::string>& arguments)) {
  const Submit sent{.spec = {.name = name, .time_limit = Seconds{0}, .nice = nice, .requeue = requeue},
                    .payload = {.arguments = arguments}};
  const Submit got = std::get<Submit>(decode_request(encode(Request{.body = sent})).value().body);
  RC_ASSERT(got.spec.name == name && got.spec.nice == nice && got.spec.requeue == requeue);
  RC_ASSERT(got.spec.time_limit == Seconds{0} && !got.spec.time_min);
  RC_ASSERT(got.payload.arguments == arguments);
}

TEST(Frames, OverTheLimitAreRefusedByTheirHeaderAlone) {
  auto [near, far] = connected_pair();
  ASSERT_TRUE(write_all(near.fd(), "\xff\xff\xff\x7f"));
  EXPECT_EQ(far.receive({}).error().code, Errc::kTooLarge);
}

TEST(Frames, CarryADescriptor) {
  auto [near, far] = connected_pair();
  far.accept_descriptors();
  near.queue("plain");
  near.queue("with", open_file("/dev/null", O_RDONLY).value());
  ASSERT_TRUE(near.flush({}));
  EXPECT_EQ(far.receive({}), "plain");
  EXPECT_EQ(far.receive({}), "with");
  EXPECT_TRUE(far.take_descriptor());
  EXPECT_FALSE(far.take_descriptor());
}

TEST(Channels, DeliverEverythingInOrderThroughPausesAndBeforeTheClose) {
  EventLoop loop;
  auto [near, far] = connected_pair();
  std::unique_ptr<Channel> sender;
  sender = std::make_unique<Channel>(loop, std::move(near), Channel::Handlers{.on_drained = [&] { sender.reset(); }});
  for (const std::size_t size : {3'000'000, 0, 1, 2}) sender->send(std::string(size, 'x'));

  std::vector<std::size_t> sizes;
  std::unique_ptr<Channel> receiver;
  const auto take = [&](std::string_view message) {
    sizes.push_back(message.size());
    receiver->pause();
    loop.post([&] { receiver->resume(); });
  };
  receiver = std::make_unique<Channel>(
      loop, std::move(far), Channel::Handlers{.on_message = take, .on_close = [&](const Error&) { loop.stop(); }});
  loop.run();
  EXPECT_THAT(sizes, ElementsAre(3'000'000, 0, 1, 2));
}

TEST(EventLoops, RunWhatWaitsForQuietAfterEveryReadyDescriptorOrElseInTime) {
  constexpr std::size_t kMoreThanABatch = 300;
  EventLoop loop;
  std::deque<Fd> descriptors;
  std::deque<Watch> watches;
  std::size_t handled = 0;
  for (std::size_t i = 0; i < kMoreThanABatch; ++i) {
    Watch& watch = watches.emplace_back(loop, descriptors.emplace_back(::eventfd(1, EFD_CLOEXEC)).get());
    watch.on_readable([&] {
      ++handled;
      watch.on_readable(nullptr);
    });
  }
  loop.post_when_quiet(Seconds{600}, [&] { loop.stop(); });
  loop.run();
  EXPECT_EQ(handled, kMoreThanABatch);

  watches.front().on_readable([&] { ++handled; });
  loop.post_when_quiet(Milliseconds{1}, [&] { loop.stop(); });
  loop.run();
  watches.clear();
}

TEST(EventLoops, ServeADescriptorOfItsOwnLaneAheadOfAThrongInTheSharedOneAndThoseInTurn) {
  constexpr std::size_t kThrong = 900;
  EventLoop loop;
  std::deque<Fd> descriptors;
  std::deque<Watch> watches;
  const auto always_ready = [&](Lane lane) -> Watch& {
    return watches.emplace_back(loop, descriptors.emplace_back(::eventfd(1, EFD_CLOEXEC)).get(), lane);
  };
  std::vector<std::size_t> served;
  for (std::size_t i = 0; i < kThrong; ++i) {
    always_ready(Lane::kShared).on_readable([&, i] {
      served.push_back(i);
      if (served.size() == kThrong) loop.stop();
    });
  }
  std::size_t served_before = kThrong;
  always_ready(Lane::kOwn).on_readable([&] { served_before = std::min(served_before, served.size()); });
  loop.run();
  EXPECT_LT(served_before, kThrong / 3);
  EXPECT_EQ(std::set(served.begin(), served.begin() + kThrong).size(), kThrong);
}

TEST(EventLoops, CallNoWatchOfTheSharedLaneThatIsPausedOrGone) {
  EventLoop loop;
  const auto listen = [&] {
    loop.post_when_quiet(Seconds{600}, [&] { loop.stop(); });
    loop.run();
  };
  std::array<FrameStream, 3> hung_up{connected_pair().first, connected_pair().first, connected_pair().first};
  std::array<std::unique_ptr<Watch>, 2> rivals;
  int calls = 0;
  for (std::size_t i = 0; i < rivals.size(); ++i) {
    rivals.at(i) = std::make_unique<Watch>(loop, hung_up.at(i).fd(), Lane::kShared);
    rivals.at(i)->on_readable([&] {
      ++calls;
      rivals = {};
    });
  }
  Watch paused(loop, hung_up.back().fd(), Lane::kShared);
  const auto once = [&] {
    ++calls;
    paused.on_readable(nullptr);
  };
  paused.on_readable(once);
  paused.on_readable(nullptr);
  listen();
  EXPECT_EQ(calls, 1);
  paused.on_readable(once);
  listen();
  EXPECT_EQ(calls, 2);
}

TEST(Channels, OfTheSharedLaneSendWhatHadToWaitForRoom) {
  EventLoop loop;
  auto [near, far] = connected_pair();
  std::size_t size = 0;
  Channel sender(loop, std::move(near), {}, Lane::kShared);
  const auto take = [&](std::string_view message) {
    size = message.size();
    loop.stop();
  };
  const Channel receiver(loop, std::move(far), {.on_message = take}, Lane::kShared);
  sender.send(std::string(3'000'000, 'x'));
  loop.run();
  EXPECT_EQ(size, 3'000'000);
}

TEST(Timers, ThatAreReplacedOrDestroyedStaySilent) {
  EventLoop loop;
  std::string calls;
  Timer replaced(loop);
  auto destroyed = std::make_unique<Timer>(loop);
  replaced.start({}, [&] { calls += "old "; });
  destroyed->start({}, [&] { calls += "destroyed "; });
  destroyed.reset();
  replaced.start({}, [&] { calls += "new"; });
  loop.run();
  EXPECT_EQ(calls, "new");
}

TEST(Sockets, WorkAtPathsTooLongForAnAddress) {
  const test::ScratchFolder scratch;
  const std::string folder = scratch / std::string(200, 'x');
  ASSERT_TRUE(make_folders(folder, 0700));
  EXPECT_EQ(connect_to(folder + "/s").error().code, Errc::kNotFound);
  Fd listener = listen_at(folder + "/s", 0600).value();
  ASSERT_TRUE(connect_to(folder + "/s"));
  EXPECT_EQ(peer_of(accept_from(listener.get()).get())->pid, ::getpid());
  listener.reset();
  EXPECT_EQ(connect_to(folder + "/s").error().code, Errc::kUnreachable);
}

}  // namespace
}  // namespace muster::wire
