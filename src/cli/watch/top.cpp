#include <poll.h>

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "cli/admin/invocation.h"
#include "cli/commands.h"
#include "cli/common/connection.h"
#include "cli/report/report_options.h"
#include "cli/submit/signal_queue.h"
#include "cli/watch/live_text.h"
#include "cli/watch/screen.h"
#include "cli/watch/views_json.h"

namespace muster::cli {
namespace {

using Clock = std::chrono::steady_clock;

struct TopSettings {
  std::vector<std::string> hosts;
  std::optional<JobRef> job;
  Milliseconds interval{1000};
  bool details{};
  bool once{};
  bool json{};
  bool help{};
};

Result<> add_hosts(TopSettings& settings, std::string_view value) {
  MUSTER_ASSIGN(const std::vector<std::string> names, expand_hostlist(value));
  if (names.empty()) return fail(Errc::kBadValue, "the list of hosts is empty", "write one such as n1 or n[1-4]");
  settings.hosts.insert(settings.hosts.end(), names.begin(), names.end());
  return {};
}

Result<> set_job(TopSettings& settings, std::string_view value) {
  if (settings.job) return fail(Errc::kBadValue, "it watches one job at a time", "name one job, or their hosts");
  MUSTER_ASSIGN(settings.job, parse_job_ref(value));
  if (settings.job->step) return fail(Errc::kBadValue, "it watches whole jobs", "leave out the step, or use sstat");
  return {};
}

Result<> set_pause(TopSettings& settings, std::string_view value) {
  double seconds = 0;
  const auto [end, problem] = std::from_chars(value.begin(), value.end(), seconds);
  if (problem != std::errc{} || end != value.end() || !(seconds >= 0.1 && seconds <= 3600)) {
    return fail(Errc::kBadValue, fmt::format("{} is not an interval", in_quotes(value)),
                "give a number of seconds from 0.1 to 3600");
  }
  settings.interval = std::chrono::round<Milliseconds>(std::chrono::duration<double>(seconds));
  return {};
}

constexpr auto kTopOptions = std::to_array<Option<TopSettings>>({
    {{"host", 'w', "HOSTS", "only these hosts, in detail"}, add_hosts},
    {{"job", 'j', "JOB", "only this job, in detail: 12, or 12_3 of an array"}, set_job},
    {{"details", 'd', "", "each device's identity and processes, and each host's jobs"},
     turn_on<&TopSettings::details>},
    {{"interval", 'n', "SECONDS", "the time between updates; by default 1"}, set_pause},
    {{"once", '1', "", "print once, as it does when the output is no terminal"}, turn_on<&TopSettings::once>},
    {{"json", 0, "", "print once, as one JSON object"}, turn_on<&TopSettings::json>},
    {kHelpFlag, turn_on<&TopSettings::help>},
});

Result<TopSettings> read_settings(Arguments arguments) {
  TopSettings settings;
  MUSTER_ASSIGN(const std::vector<std::string> words, apply_options(arguments, kTopOptions, settings));
  for (const std::string& word : words) MUSTER_TRY((parse_job_ref(word) ? set_job : add_hosts)(settings, word));
  return settings;
}

// An array's tasks come and go under ids of their own, so they are picked out of every host's jobs.
Result<std::optional<JobId>> job_to_ask_for(wire::Client& client, const JobRef& ref) {
  MUSTER_ASSIGN(const JobPage page, list_all(client, {.filter = {.jobs = {ref}}}));
  const auto live = std::ranges::find_if(page.jobs, [](const JobView& view) { return !has_ended(view.job.state); });
  if (live == page.jobs.end()) {
    return fail(Errc::kNotFound, fmt::format("job {} is neither running nor waiting", format_job_ref(ref)),
                fmt::format("if it has ended, see `muster report {}`", format_job_ref(ref)));
  }
  return live->job.array && live->job.submission() == ref.id ? std::nullopt : std::optional(ref.id);
}

// Asks again and again without ever waiting long, so that keys work while the controller is away or stuck.
class Feed {
 public:
  Feed(GetLive query, LivePage first, Milliseconds interval)
      : query_(std::move(query)), interval_(interval), latest_(std::move(first)) {}

  [[nodiscard]] int fd() const { return asking_ ? client_->fd() : -1; }
  [[nodiscard]] const LivePage& latest() const { return latest_; }
  [[nodiscard]] const std::string& trouble() const { return trouble_; }
  [[nodiscard]] Milliseconds time_to_next() const {
    return std::max(std::chrono::ceil<Milliseconds>(due_ - Clock::now()), Milliseconds{0});
  }

  void advance(bool readable) {
    if (!readable && Clock::now() < due_) return;
    const Result<> outcome = asking_ ? take_answer(readable) : ask();
    if (outcome) return;
    trouble_ = outcome.error().cause;
    client_.reset();
    gathered_ = {};
    query_.after.clear();
    rest();
  }

 private:
  static constexpr Seconds kPatience{5};

  Result<> ask() {
    if (!client_) {
      MUSTER_ASSIGN(client_, wire::Client::connect(Milliseconds{0}));
    }
    asking_ = true;
    due_ = Clock::now() + kPatience;
    return client_->send(query_);
  }

  Result<> take_answer(bool readable) {
    if (!readable) return fail(Errc::kUnreachable, "the controller does not answer");
    MUSTER_ASSIGN(LivePage page, client_->receive<LivePage>(kPatience));
    if (gather(gathered_, std::move(page), query_)) return ask();
    latest_ = std::exchange(gathered_, {});
    trouble_.clear();
    rest();
    return {};
  }

  void rest() {
    asking_ = false;
    due_ = Clock::now() + interval_;
  }

  GetLive query_;
  Milliseconds interval_;
  LivePage latest_;
  LivePage gathered_;
  std::optional<wire::Client> client_;
  bool asking_ = false;
  Clock::time_point due_;
  std::string trouble_;
};

// The summary stays at the top and the keys at the bottom; the rest scrolls between them.
void draw(Screen& screen, const Feed& feed, TopView view, std::span<const Key> keys, std::size_t& first) {
  const ScreenSize size = screen_size();
  view.width = size.columns;
  const std::string time = format_time(feed.latest().now, "%H:%M:%S");
  Lines lines;
  append_wrapped(lines, fmt::format("{}  {}", time, top_summary(feed.latest(), view)), view.width);
  if (!feed.trouble().empty()) {
    append_wrapped(lines, fmt::format("Not updated since {}; trying again. {}", time, feed.trouble()), view.width);
  }
  lines.emplace_back();

  const Lines body = top_lines(feed.latest(), view);
  const std::size_t rows = std::max(size.rows, lines.size() + 2) - lines.size() - 1;
  first = std::min(first, scrolled(first, Key::kEnd, body.size(), rows));
  for (const Key key : keys) first = scrolled(first, key, body.size(), rows);
  for (std::size_t i = first; i < first + rows; ++i) lines.push_back(i < body.size() ? body[i] : "");
  lines.push_back(fmt::format("q quit  d {}", view.details ? "brief" : "details"));
  if (body.size() > rows) {
    lines.back() += fmt::format("  arrows, space, b scroll  (lines {}-{} of {})", first + 1, first + rows, body.size());
  }
  screen.draw(lines, size);
}

std::vector<Key> read_keys(std::string& typed) {
  std::array<char, 256> bytes{};
  const ssize_t count = ::read(STDIN_FILENO, bytes.data(), bytes.size());
  if (count < 0 && errno == EAGAIN) return {};
  if (count <= 0) return {Key::kQuit};
  return take_keys(typed.append(bytes.data(), static_cast<std::size_t>(count)));
}

// Returns the exit status.
int watch(Feed feed, TopView view) {
  SignalQueue signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH};
  std::optional<Screen> screen(std::in_place);
  std::string typed;
  std::vector<Key> keys;
  for (std::size_t first = 0;;) {
    draw(*screen, feed, view, keys, first);
    std::array<pollfd, 3> sources{{{STDIN_FILENO, POLLIN, 0}, {feed.fd(), POLLIN, 0}, {signals.fd(), POLLIN, 0}}};
    ::poll(sources.data(), sources.size(), static_cast<int>(feed.time_to_next().count()));
    while (const std::optional<SignalQueue::Caught> caught = signals.take()) {
      if (caught->signal == SIGTSTP) {
        screen.reset();
        (void)::raise(SIGSTOP);
        screen.emplace();
      } else if (caught->signal == SIGWINCH || caught->signal == SIGCONT) {
        screen->forget_drawn();
      } else {
        return caught->signal == SIGINT ? 0 : 128 + caught->signal;
      }
      sources[0].revents = 0;  // The shell may have read what was typed.
    }
    keys = sources[0].revents != 0 ? read_keys(typed) : std::vector<Key>{};
    if (std::ranges::count(keys, Key::kQuit) > 0) return 0;
    if (std::ranges::count(keys, Key::kDetails) % 2 == 1) view.details = !view.details;
    feed.advance(sources[1].revents != 0);
  }
}

Result<int> run(const TopSettings& settings) {
  const bool live = !settings.once && !settings.json && has_screen();
  GetLive query{.hosts = compress_hostlist(settings.hosts), .with_samples = true};
  LivePage page;
  {
    MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
    if (settings.job) {
      MUSTER_ASSIGN(query.job, job_to_ask_for(client, *settings.job));
    }
    MUSTER_ASSIGN(page, live ? fetch_live(client, query) : fetch_fresh(client, query));
  }

  TopView view{.job = settings.job, .details = settings.details || settings.job || !settings.hosts.empty()};
  if (live) return watch(Feed(std::move(query), std::move(page), settings.interval), std::move(view));
  if (settings.json) {
    print(top_json(page, settings.job));
    return 0;
  }
  if (::isatty(STDOUT_FILENO) == 1) view.width = screen_size().columns;
  print_lines({printable(top_summary(page, view)), ""});
  print_lines(top_lines(page, view));
  return 0;
}

}  // namespace

int top(Arguments arguments) {
  const Result<TopSettings> settings = read_settings(arguments);
  if (!settings) return report(settings.error(), 2);
  if (settings->help) {
    print(format_help("muster top [HOSTS | JOB] [OPTION]...",
                      "Shows what the cluster, some hosts or a job are doing, device by device. q quits.",
                      flags_of(kTopOptions)));
    return 0;
  }
  const Result<int> status = run(*settings);
  return status ? *status : report(status.error());
}

}  // namespace muster::cli
