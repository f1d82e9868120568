#pragma once

#include <unistd.h>

#include <cstdio>
#include <thread>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "base/files.h"
#include "store/open.h"
#include "store/postgres/session.h"
#include "support/scratch_folder.h"

namespace muster::test {

// One PostgreSQL for all the tests of a run.
class Server {
 public:
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() { ::pclose(watcher_); }

  static Server& shared() {
    static Server server;
    return server;
  }

  // A verb of tests/support/postgres.
  void tell(std::string_view verb) const {
    EXPECT_EQ(std::system(command(verb).c_str()), 0) << verb;  // NOLINT(cert-env33-c): it is our own script.
  }

  [[nodiscard]] std::string target(std::string_view role = "muster") const {
    return fmt::format("host={} port=5432 dbname=muster user={}", folder_ / "pg", role);
  }

  [[nodiscard]] store::postgres::Session session(std::string_view role = "muster") const {
    return store::postgres::Session({.target = target(role), .purpose = "test", .patience = Seconds{30}});
  }

  void empty() const { EXPECT_TRUE(session().run("DROP SCHEMA IF EXISTS muster CASCADE")); }

 private:
  // The watcher's input ends with this process, however that ends.
  // NOLINTNEXTLINE(cert-env33-c): it is our own script.
  Server() : watcher_(::popen(("cat; " + command("crash")).c_str(), "we")) { tell("start"); }

  [[nodiscard]] std::string command(std::string_view verb) const {
    return fmt::format("'{}/postgres' {} '{}' >/dev/null", program_folder().value(), verb, folder_ / "pg");
  }

  ScratchFolder folder_;
  std::FILE* watcher_;
};

inline void wait_until(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + Seconds{30};
  while (!condition()) {
    ASSERT_LT(std::chrono::steady_clock::now(), deadline);
    std::this_thread::sleep_for(Milliseconds{5});
  }
}

}  // namespace muster::test
