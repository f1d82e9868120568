#include "model/config_file.h"

#include "support/sample_cluster.h"

namespace muster {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

Result<Config> parse(std::string text) {
  return parse_config(std::move(text), "f", {.name = "desk", .cpus = whole(4), .memory = {8000}, .local = true});
}

TEST(ConfigFile, EmptyMeansThisHostInOnePartition) {
  const Config config = parse("").value();
  EXPECT_EQ(config.hosts.at(0).name, "desk");
  EXPECT_THAT(config.partitions.at(0).hosts, ElementsAre("desk"));
  EXPECT_TRUE(config.partitions.at(0).is_default);
}

TEST(ConfigFile, GpusCanBeAddedToThisHostWithoutNamingIt) {
  const HostConfig host = parse("[[hosts]]\ngpus = 2").value().hosts.at(0);
  EXPECT_TRUE(host.local);
  EXPECT_EQ(host.cpus, whole(4));
  EXPECT_EQ(host.devices.size(), 2);
}

TEST(ConfigFile, ReadsEveryKeyAsSavedOnWindows) {
  const Config config =
      parse(
          "\xef\xbb\xbf[cluster]\r\nname = 'lab'\r\nadmins = ['ada']\r\nkill_wait = '90s'\r\n"
          "host_lost_wait = '2h'\r\ndefault_memory_per_cpu = '1.5G'\r\n"
          "[[hosts]]\r\nnames = 'g[10,9]'\r\ncpus = 8\r\nmemory = 16000\r\nfeatures = ['fast']\r\n"
          "gpus = [{ type = 'a100', count = 2 }, { type = 'l4' }]\r\n"
          "[[partitions]]\r\nname = 'a'\r\nhosts = 'g9'\r\n"
          "[[partitions]]\r\nname = 'b'\r\ndefault = true\r\nmax_time = '2-00:00:00'\r\ndefault_time = '4h'\r\n")
          .value();
  EXPECT_EQ(config.settings.kill_wait, Seconds{90});
  EXPECT_EQ(config.settings.host_lost_wait, Seconds{7200});
  EXPECT_EQ(config.settings.default_memory_per_cpu, Mebibytes{1536});
  EXPECT_EQ(config.hosts.at(1).devices.at(2).type, "l4");
  EXPECT_FALSE(config.hosts.at(0).local);
  EXPECT_FALSE(config.partitions.at(0).is_default);
  EXPECT_THAT(config.partitions.at(1).hosts, ElementsAre("g9", "g10"));
  EXPECT_EQ(config.partitions.at(1).max_time, Seconds{172'800});
  EXPECT_EQ(config.partitions.at(1).default_time, Seconds{14'400});
}

TEST(ConfigFile, TakesAConnectionStringOrUriThatHasNoPassword) {
  for (const std::string target : {"host=db passfile=/etc/password", "postgresql://muster@db:5432/muster",
                                   "postgresql://db:5432/muster?user=muster@lab"}) {
    EXPECT_EQ(parse("[store]\npostgresql = '" + target + "'").value().postgresql, target);
  }
}

TEST(ConfigFile, NamesTheLineOfEachKindOfMistake) {
  struct Case {
    const char* text;
    const char* line;
    const char* says;
  };
  for (const Case& bad : std::initializer_list<Case>{
           {"\n[[hosts]]\ncpu = 8", "3", "did you mean cpus?"},
           {"\n[clutser]", "2", "did you mean cluster?"},
           {"[[hosts]]\ngpus = [\n{ typ = 'a' }]", "3", "unknown key 'typ'"},
           {"[[hosts]]\ncpus = '8'", "2", "whole number"},
           {"[[hosts]]\nmemory = 'lots'", "2", "not an amount of memory"},
           {"[[hosts]]\nnames = 'n[1-999999999]'", "2", "more than 65536 hosts"},
           {"[[hosts]]\nnames = '../x'", "2", "not a valid name"},
           {"[[hosts]]\nnames = 'n[1-2]'", "1", "has no cpus"},
           {"[[hosts]]\n[[hosts]]\nnames = 'desk'", "3", "declared twice"},
           {"[[partitions]]\nname = 'a'\nhosts = 'n1'", "3", "the hosts are desk"},
           {"[[partitions]]\nname = 'a'\nmax_time = '1h'\ndefault_time = '2h'", "4", "within max_time"},
           {"[cluster]\nkill_wait = 30", "2", "needs a unit"},
           {"[cluster]\nname = \u201clab\u201d", "2", "typographic"},
           {"\n[[[partitions]]", "2", "the file is TOML"},
           {"# caf\u00e9\n\u00e9 = 1", "2", "not plain ASCII"},
           {"[store]\npostgresql = 'host=db password = x'", "2", "passfile"},
           {"[store]\npostgresql = 'postgresql://muster:x@db/muster'", "2", "passfile"},
           {"[store]\npostgresql = 'postgres://db/muster?sslpassword=x'", "2", "passfile"},
           {"[store]\npostgresql = 'postgresql://muster:x/y@db/muster'", "2", "passfile"},
           {"[store]\npostgresql = 'postgresql://muster:x?y@db/muster'", "2", "passfile"},
           {"[store]\npostgresql = 'Host=db;Password=x'", "2", "passfile"},
           {"[store]\npostgresql = 'host=db oauth_client_secret=x'", "2", "passfile"},
           {"[store]\npostgresql = 'db.example.org'", "2", "connection string or URI"},
           {"[store]\npostgresql = true", "2", "connection string or URI"},
           {"\nNodeName=n1 CPUs=8", "2", "the file is TOML"},
       }) {
    EXPECT_THAT(test::refusal(parse(bad.text)),
                AllOf(StartsWith(std::string("f: line ") + bad.line + ":"), HasSubstr(bad.says)));
  }
}

}  // namespace
}  // namespace muster
