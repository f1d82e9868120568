#include "files/service.h"

#include <array>
#include <cerrno>

#include "base/files.h"
#include "base/limits.h"
#include "files/arrange.h"
#include "files/download.h"
#include "files/listing.h"
#include "files/unpack.h"
#include "files/upload.h"

namespace muster::files {
namespace {

// The frames of wire::FrameStream, which itself needs a socket.
class PipedFrames {
 public:
  PipedFrames(int input, int output) : input_(input), output_(output) {}

  Result<std::string_view> receive() {
    MUSTER_TRY(fill(kLengthBytes));
    std::size_t length = 0;
    for (std::size_t i = kLengthBytes; i-- > 0;) length = (length << 8) | static_cast<unsigned char>(frame_[i]);
    if (length > limits::kMessageBytes) return fail(Errc::kTooLarge, "a message is too large");
    MUSTER_TRY(fill(length));
    return frame_;
  }

  Result<> send(std::string_view frame) const {
    std::array<char, kLengthBytes> length{};
    for (std::size_t i = 0; i < kLengthBytes; ++i) length[i] = static_cast<char>(frame.size() >> (8 * i));
    MUSTER_TRY(write_all(output_, {length.data(), length.size()}));
    return write_all(output_, frame);
  }

 private:
  static constexpr std::size_t kLengthBytes = 4;

  Result<> fill(std::size_t size) {
    frame_.resize(size);
    for (std::size_t have = 0; have < size;) {
      const ssize_t count = ::read(input_, &frame_[have], size - have);
      if (count < 0 && errno == EINTR) continue;
      if (count <= 0) return fail(Errc::kUnreachable, "the request was cut short");
      have += count;
    }
    return {};
  }

  int input_;
  int output_;
  std::string frame_;
};

template <class Answer>
Reply as_reply(Result<Answer> result) {
  return result ? Reply(*std::move(result)) : Reply(std::move(result).error());
}

// One function for each Action.
class Clerk {
 public:
  Clerk(const AllowedFolders& allowed, std::string path, Source content)
      : allowed_(allowed), path_(std::move(path)), content_(std::move(content)) {}

  Result<Done> operator()(std::monostate) const {
    return fail(Errc::kBadValue, "this host's Muster does not know that request", "ask an admin to upgrade it");
  }

  Result<Roots> operator()(const ListRoots&) const { return Roots{allowed_.existing(), allowed_.home()}; }
  Result<Listing> operator()(const List& request) const { return list(allowed_, path_, request); }
  Result<Unpacked> operator()(const Unpack& request) const { return unpack(allowed_, path_, request); }

  Result<Download> operator()(const Read& request) {
    MUSTER_ASSIGN(download_, open_download(allowed_, path_, request));
    return download_->description;
  }

  Result<Saved> operator()(const Save& request) const {
    MUSTER_ASSIGN(const Place target, allowed_.follow(path_));
    return save(target, request, content_);
  }

  Result<UploadProgress> operator()(const FindUpload& request) const {
    MUSTER_ASSIGN(const Place target, allowed_.follow(path_));
    return find_upload(target, request.id);
  }

  Result<UploadProgress> operator()(const Append& request) const {
    MUSTER_ASSIGN(const Place target, allowed_.follow(path_));
    return append(target, request, content_);
  }

  Result<Done> operator()(const DiscardUpload& request) const {
    MUSTER_ASSIGN(const Place target, allowed_.follow(path_));
    MUSTER_TRY(discard_upload(target, request.id));
    return Done{path_};
  }

  Result<Done> operator()(const MakeFolder& request) const {
    MUSTER_TRY(make_folder(allowed_, path_, request.parents));
    return Done{path_};
  }

  Result<Done> operator()(const Move& request) const {
    MUSTER_ASSIGN(std::string to, allowed_.tidy(request.to));
    MUSTER_TRY(move_entry(allowed_, path_, to));
    return Done{std::move(to)};
  }

  Result<Done> operator()(const Remove& request) const {
    MUSTER_TRY(remove_entry(allowed_, path_, request.recursive));
    return Done{path_};
  }

  const std::optional<OpenDownload>& download() const { return download_; }

 private:
  const AllowedFolders& allowed_;
  std::string path_;
  Source content_;
  std::optional<OpenDownload> download_;
};

// `~` means what it does in the user's shell.
Account this_user() {
  Account user = find_account(Uid{::geteuid()}).value_or(Account{.name = std::to_string(::geteuid())});
  user.home = environment_value("HOME").value_or(user.home);
  return user;
}

}  // namespace

Result<> serve(int input, int output) {
  MUSTER_TRY(write_all(output, kGreeting));
  PipedFrames frames(input, output);
  MUSTER_ASSIGN(const std::string_view bytes, frames.receive());
  MUSTER_ASSIGN(const Request request, decode_request(bytes));

  const AllowedFolders allowed(request.allowed, this_user());
  const Result<std::string> path = allowed.tidy(request.path);
  if (!path) return frames.send(encode(Reply(path.error())));

  Clerk clerk(allowed, *path, [&] { return frames.receive(); });
  MUSTER_TRY(
      frames.send(encode(std::visit([&](const auto& action) { return as_reply(clerk(action)); }, request.action))));
  if (!clerk.download()) return {};
  MUSTER_TRY(send_download(*clerk.download(), [&](std::string_view piece) { return frames.send(piece); }));
  return frames.send({});
}

}  // namespace muster::files
