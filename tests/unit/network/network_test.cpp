#include <sys/socket.h>

#include <csignal>
#include <thread>

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "network/call.h"
#include "network/listener.h"
#include "network/splice.h"
#include "network/tcp.h"
#include "network/token.h"
#include "support/sample_cluster.h"
#include "support/scratch_folder.h"
#include "trust/authority.h"
#include "wire/outbox.h"

namespace muster::network {
namespace {

using ::testing::HasSubstr;

RC_GTEST_PROP(FrameEdges, AreFoundWhereverTheBytesAreCut, (const std::vector<std::string>& messages)) {
  FrameEdges edges;
  bool any_empty = false;
  for (const std::string& message : messages) {
    std::string bytes;
    for (unsigned shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(message.size() >> shift);
    bytes += message;
    const auto cut = *rc::gen::inRange<std::size_t>(1, bytes.size());
    edges.pass(bytes.substr(0, cut));
    RC_ASSERT(!edges.is_between_messages());
    edges.pass(bytes.substr(cut));
    any_empty = any_empty || message.empty();
    RC_ASSERT(edges.is_between_messages());
    RC_ASSERT(edges.saw_empty_message() == any_empty);
  }
}

RC_GTEST_PROP(Token, ComesBackWholeButNeverWithADigitChanged, (const std::string& secret, std::uint16_t port)) {
  const Token token{.addresses = {"192.0.2.1", "head"}, .port = port, .secret = secret, .role = Role::kLogin};
  std::string text = format_token(token);
  RC_ASSERT(encode(parse_token(text).value()) == encode(token));
  char& digit = text[*rc::gen::inRange<std::size_t>(0, text.size() - 1)];  // The last has spare bits.
  digit = digit == 'a' ? 'b' : 'a';
  RC_ASSERT(!parse_token(text));
}

RC_GTEST_PROP(Outbox, NeverFillsWhileTheOtherEndReads, ()) {
  wire::Outbox outbox;
  wire::Receipts receipts;
  for (const int size : *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 300'000))) {
    outbox.keep(std::string(size, 'x'));
    if (receipts.note(size)) RC_ASSERT(outbox.confirm(receipts.count()));
    RC_ASSERT(!outbox.full());
  }
  RC_ASSERT(!outbox.confirm(receipts.count() + 1));
  RC_ASSERT(outbox.confirm(receipts.count()));
  RC_ASSERT(outbox.kept().empty());
}

class Calls : public ::testing::Test {
 public:
  Calls() { (void)std::signal(SIGPIPE, SIG_IGN); }

  static trust::Credentials host_of(const trust::Authority& authority, std::string_view name,
                                    Seconds life = Seconds{3600}) {
    const trust::Key key = trust::Key::generate().value();
    return {.key = key,
            .certificate = authority.issue(name, key, current_time() + life).value(),
            .authority = authority.certificate()};
  }

  static trust::TlsContext with(const trust::Credentials& credentials) {
    return trust::TlsContext::with(credentials).value();
  }

  Result<Call::Connection> call(const trust::TlsContext& from, const trust::TlsContext& to, std::string key = {}) {
    Fd socket(::dup(door.get()));
    const Destination destination{.addresses = {"127.0.0.1"}, .port = port_of(socket.get()), .key = std::move(key)};
    const Listener listener(loop, std::move(socket), to,
                            [&](Caller arrived) { caller.emplace(std::move(arrived)).answer(Accepted{}); });
    Result<Call::Connection> outcome = fail(Errc::kBusy, "no outcome");
    const Call attempt(loop, from, destination, Vouch{.uid = 7}, [&](Result<Call::Connection> result) {
      outcome = std::move(result);
      loop.stop();
    });
    loop.run();
    return outcome;
  }

  test::ScratchFolder folder;
  trust::Authority ours = trust::Authority::create(folder / "ours").value();
  trust::Authority theirs = trust::Authority::create(folder / "theirs").value();
  trust::TlsContext controller = with(ours.credentials_for_controller().value());
  Fd door = listen_on(0).value();
  wire::EventLoop loop;
  std::optional<Caller> caller;
};

TEST_F(Calls, TheControllerLearnsWhoCallsHoweverLongTheName) {
  const std::string name(255, 'n');
  ASSERT_EQ(test::refusal(call(with(host_of(ours, name)), controller)), "accepted");
  EXPECT_EQ(caller->certificate->name(), name);
  EXPECT_EQ(std::get<Vouch>(caller->opening).uid, 7);
}

TEST_F(Calls, AHostCannotPassForTheControllerOrForAnotherHost) {
  const trust::Credentials n1 = host_of(ours, "n1");
  const trust::Credentials impostor = host_of(ours, "controller");
  EXPECT_THAT(test::refusal(call(with(n1), with(impostor))), HasSubstr("answers there"));
  EXPECT_THAT(test::refusal(call(controller, with(host_of(ours, "n1")), n1.certificate.key_fingerprint())),
              HasSubstr("answers there"));
  EXPECT_FALSE(caller);
  EXPECT_EQ(test::refusal(call(controller, with(n1), n1.certificate.key_fingerprint())), "accepted");
}

TEST_F(Calls, ExpiredAndForeignCertificatesAreRefused) {
  EXPECT_THAT(test::refusal(call(with(host_of(ours, "n1", Seconds{-60})), controller)), HasSubstr("has expired"));
  trust::Credentials foreign = host_of(theirs, "n1");
  EXPECT_THAT(test::refusal(call(with(foreign), controller)), HasSubstr("another cluster"));
  foreign.authority = ours.certificate();
  EXPECT_THAT(test::refusal(call(with(foreign), controller)), HasSubstr("another cluster"));
  EXPECT_FALSE(caller);
}

TEST_F(Calls, ASecondCallResumesTheFirstAsTheSameHostUntilItsCertificateExpires) {
  const trust::Credentials credentials = host_of(ours, "n1", Seconds{3});
  const trust::TlsContext n1 = with(credentials);
  ASSERT_EQ(test::refusal(call(n1, controller)), "accepted");
  const trust::Certificate verified = *caller->certificate;
  ASSERT_EQ(test::refusal(call(n1, controller)), "accepted");
  EXPECT_EQ(caller->certificate->get(), verified.get());  // A full handshake would have decoded another.
  EXPECT_THAT(test::refusal(call(n1, controller, verified.key_fingerprint())), HasSubstr("answers there"));
  EXPECT_THAT(test::refusal(call(n1, with(theirs.credentials_for_controller().value()))), HasSubstr("another cluster"));
  std::this_thread::sleep_until(credentials.certificate.expiry() + Seconds{1});
  EXPECT_THAT(test::refusal(call(n1, controller)), HasSubstr("has expired"));
}

TEST_F(Calls, AJoinerTellsItsSecretOnlyToThePinnedAuthoritysController) {
  const trust::TlsContext joiner = trust::TlsContext::for_joining(ours.certificate().key_fingerprint()).value();
  trust::Credentials foreign = theirs.credentials_for_controller().value();
  foreign.authority = ours.certificate();  // Which is public, so anyone can show it.
  EXPECT_THAT(test::refusal(call(joiner, with(foreign))), HasSubstr("another cluster"));
  EXPECT_THAT(test::refusal(call(joiner, with(host_of(ours, "n1")))), HasSubstr("answers there"));
  EXPECT_FALSE(caller);
  ASSERT_EQ(test::refusal(call(joiner, controller)), "accepted");
  EXPECT_FALSE(caller->certificate);
}

TEST_F(Calls, ASpliceTellsAHangUpFromACut) {
  for (const bool hangs_up : {true, false}) {
    Call::Connection connection = call(with(host_of(ours, "n1")), controller).value();
    std::array<int, 2> ends{};
    ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data());
    std::optional<wire::FrameStream> command{Fd(ends[0])};
    std::optional<Splice> splice;
    splice.emplace(loop, wire::FrameStream(Fd(ends[1])), std::move(connection.stream), [&](bool) { splice.reset(); });
    ASSERT_TRUE(command->send("last words"));
    std::string heard;
    const auto on_message = [&](std::string_view message) {
      heard = message;
      hangs_up ? command.reset() : splice.reset();
    };
    wire::Channel far_end(loop, std::move(caller->stream),
                          {.on_message = on_message, .on_close = [&](const Error&) { loop.stop(); }});
    loop.run();
    EXPECT_EQ(heard, "last words");
    EXPECT_EQ(far_end.stream().was_cut(), !hangs_up);
  }
}

}  // namespace
}  // namespace muster::network
