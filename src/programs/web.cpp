// muster-web: the portal and the REST API. It can do nothing for a user without their secret.

#include <sys/stat.h>

#include <array>

#include <fmt/core.h>

#include "base/system.h"
#include "cli/admin/time_form.h"
#include "cli/common/flags.h"
#include "cli/common/program.h"
#include "login/web_process.h"
#include "web/front/front.h"
#include "web/front/listener.h"
#include "web/front/origins.h"
#include "web/login/login_routes.h"

namespace muster::web {
namespace {

struct Wishes {
  std::optional<std::string> listen;
  std::optional<std::string> apps_listen;
  std::optional<std::string> certificate;
  std::optional<std::string> key;
  std::optional<std::string> url;
  bool link{};
  bool help{};
};

template <auto Member>
Result<> set_text(Wishes& wishes, std::string_view value) {
  wishes.*Member = value;
  return {};
}

Result<> set_url(Wishes& wishes, std::string_view value) {
  MUSTER_ASSIGN(wishes.url, parse_origin(value));
  return {};
}

constexpr auto kOptions = std::to_array<cli::Option<Wishes>>({
    {{"listen", 0, "ADDRESS", "where to listen, such as 127.0.0.1:7880 or :443"}, set_text<&Wishes::listen>},
    {{"apps-listen", 0, "ADDRESS", "the same for apps; by default the next port"}, set_text<&Wishes::apps_listen>},
    {{"certificate", 0, "FILE", "for TLS, which any address but loopback needs"}, set_text<&Wishes::certificate>},
    {{"key", 0, "FILE", "the certificate's key"}, set_text<&Wishes::key>},
    {{"url", 0, "URL", "the portal's address in a browser, if that differs"}, set_url},
    {{"link", 0, "", "only print a one-time link that logs you in"}, cli::turn_on<&Wishes::link>},
    {{"help", 'h', "", "show this help"}, cli::turn_on<&Wishes::help>},
});

Result<PortalSettings> settings_for(const Wishes& wishes, const wire::Home& home) {
  if (wishes.certificate.has_value() != wishes.key.has_value())
    return fail(Errc::kBadValue, "--certificate and --key go together", "give both");
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect(home, wire::kConnectPatience));
  MUSTER_ASSIGN(PortalSettings settings, login::fetch_settings(client));
  settings.listen = wishes.listen.value_or(settings.listen);
  settings.apps_listen = wishes.apps_listen.value_or(settings.apps_listen);
  settings.certificate_file = wishes.certificate.value_or(settings.certificate_file);
  settings.key_file = wishes.key.value_or(settings.key_file);
  settings.url = wishes.url.value_or(settings.url);
  return settings;
}

Result<> print_link(const wire::Home& home, std::string_view url) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect(home, wire::kConnectPatience));
  MUSTER_ASSIGN(const login::Link link, login::make_link(client, url));
  cli::print(link.url + "\n");
  cli::note(link.advice);
  return {};
}

// A link there would be a secret in a log.
bool output_is_kept() {
  struct stat status{};
  return environment_value("JOURNAL_STREAM") || (::fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode));
}

Result<> open_doors(const Front& front, Routes& routes) {
  MUSTER_TRY(login::give_up_privilege(front.home, front.settings));
  add_login_routes(routes, front);
  cli::print(fmt::format("listening at {}\n", front.url));
  if (login::is_personal(front.home) && !output_is_kept()) MUSTER_TRY(print_link(front.home, front.url));
  cli::flush_output();
  return {};
}

Result<> run(const Wishes& wishes) {
  MUSTER_ASSIGN(const wire::Home home, wire::Home::in_use());
  MUSTER_ASSIGN(const PortalSettings settings, settings_for(wishes, home));
  if (!wishes.link) return run_front(home, settings, open_doors);
  MUSTER_ASSIGN(const ListenAddress address, ListenAddress::parse(settings.listen));
  return print_link(home, portal_url(settings, address));
}

int dispatch(cli::Arguments words) {
  cli::set_command_name("muster web");
  cli::use_rfc3339_times();
  Wishes wishes;
  if (const Result<> read = cli::apply_only_options(words.subspan(1), kOptions, wishes); !read)
    return cli::report(read.error(), 2);
  if (wishes.help) {
    cli::print(cli::format_help("muster web [OPTION]...",
                                "Serves the portal and the REST API. Options override the [web] table of muster.toml.",
                                cli::flags_of(kOptions)));
    return 0;
  }
  const Result<> outcome = run(wishes);
  return outcome ? 0 : cli::report(outcome.error());
}

}  // namespace
}  // namespace muster::web

int main(int argc, char** argv) {
  return muster::cli::run_program(std::vector<std::string>(argv, argv + argc), muster::web::dispatch);
}
