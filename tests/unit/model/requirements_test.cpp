#include "model/requirements.h"

#include <gmock/gmock.h>

#include "support/sample_cluster.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

constexpr std::string_view kSite = R"(
[checks]
interval = "5s"
health = "/etc/muster/health"

[[requirements]]
architecture = ["amd64", "ppc64le"]
os = "debian >= 12"
admin = "egoadmin"
admin_uid = 1001
packages = ["openssl >= 3", "rsync"]
folders = [{ path = "/shared/", access = "rwx" }]

[[requirements]]
role = "compute"
rdma = { device = "mlx5_0" }
folders = [{ path = "/data", type = "NFS4", apart_from = "/shared" }]

[[requirements]]
hosts = "old[1-2]"
os = "rocky 8"
admin = "root"
packages = "openssl >= 1.1"
rdma = false
)";

std::string mistake_in(std::string_view text) { return test::refusal(check_requirements(*ConfigEntry::parse(text))); }

bool accepts(std::string_view rule, std::string_view version) { return VersionRule::parse(rule)->accepts(version); }

TEST(Requirements, AddUpOverTheEntriesThatSelectAHost) {
  EXPECT_EQ(mistake_in(kSite), "accepted");
  const Requirements compute = requirements_for(kSite, "n1", Role::kCompute).value();
  EXPECT_THAT(compute.architectures, ElementsAre("x86_64", "ppc64le"));
  EXPECT_THAT(compute.folders, ElementsAre(Field(&FolderRule::path, "/shared"), Field(&FolderRule::path, "/data")));
  EXPECT_THAT(compute.folders.back().types, ElementsAre("nfs4"));
  EXPECT_EQ(compute.rdma->buffer, Mebibytes{1024});
  EXPECT_EQ(compute.admin_uid, 1001U);
  EXPECT_EQ(compute.settings.retry, Seconds{5}) << "a failing host is checked at least as often as a fit one";

  const Requirements login = requirements_for(kSite, "n1", Role::kLogin).value();
  EXPECT_THAT(login.folders, ElementsAre(Field(&FolderRule::path, "/shared")));
  EXPECT_FALSE(login.rdma);
}

TEST(Requirements, ALaterEntryReplacesAnEarlierOne) {
  const Requirements old = requirements_for(kSite, "old2", Role::kCompute).value();
  EXPECT_THAT(old.systems, ElementsAre(Field(&VersionRule::text, "rocky 8")));
  EXPECT_THAT(old.packages,
              ElementsAre(Field(&VersionRule::text, "openssl >= 1.1"), Field(&VersionRule::text, "rsync")));
  EXPECT_FALSE(old.rdma);
  EXPECT_FALSE(old.admin_uid) << "that was the other admin's";
}

TEST(Requirements, AMistakeIsNamedWithItsLine) {
  for (const auto& [line, message] : std::initializer_list<std::pair<std::string, const char*>>{
           {"pakages = []", "did you mean packages?"},
           {"role = 'gpu'", "not a role"},
           {"architecture = 'intel'", "uname -m"},
           {"os = 'rocky => 8'", "not a name with or without a version"},
           {"packages = ['--root=/x']", "not a name"},
           {"packages = ['a', 'a >= 2']", "names 'a' twice"},
           {"sdk = 12", "not a name"},
           {"sdk = 'bin/popc'", "not a full path"},
           {"sdk = '/opt/my sdk >= 3'", "no space in the path"},
           {"admin_uid = 5", "belongs to no admin"},
           {"rdma = { buffer = 'lots' }", "buffer"},
           {"rdma = 'mlx5_0'", "must be a table"},
           {"folders = [{ type = 'nfs4' }]", "has no path"},
           {"folders = ['data']", "full path"},
           {"folders = [{ path = '/a', access = 'all' }]", "letters of rwx"},
           {"folders = [{ path = '/a', apart_from = '/a/' }]", "apart from itself"},
       }) {
    EXPECT_THAT(mistake_in("[[requirements]]\nhosts = 'n1'\n" + line),
                testing::AllOf(testing::StartsWith("line 3: "), HasSubstr(message)));
  }
  EXPECT_THAT(mistake_in("[checks]\ninterval = 60"), HasSubstr("line 2: interval needs a unit"));
}

TEST(Requirements, AHostReadsPastWhatANewerReleaseAdded) {
  const Requirements read = requirements_for(R"(
[accounts]
[[requirements]]
firmware = "2"
os = "rocky"
[[requirements]]
role = "storage"
os = "debian"
)",
                                             "n1", Role::kCompute)
                                .value();
  EXPECT_THAT(read.unknown_keys, ElementsAre("firmware"));
  EXPECT_THAT(read.systems, ElementsAre(Field(&VersionRule::name, "rocky")));
}

TEST(VersionRule, IsAsExactAsItIsWritten) {
  EXPECT_TRUE(accepts("rocky 8", "8.9"));
  EXPECT_FALSE(accepts("rocky 8", "80"));
  EXPECT_TRUE(accepts("cuda <= 12", "12.4"));
  EXPECT_FALSE(accepts("cuda > 12", "12.4"));
  EXPECT_TRUE(accepts("cuda>=12.2,<13", "12.10"));
  EXPECT_FALSE(accepts("cuda>=12.2,<13", "13.0"));
  EXPECT_FALSE(accepts("nvidia != 535.54", "535.54.03"));
  EXPECT_TRUE(accepts("debian >= 12.0", "12"));
  EXPECT_FALSE(accepts("openssl >= 3.0", "3.0~rc1"));
  EXPECT_FALSE(accepts("openssl >= 3", "1:1.1.1k-9.el8")) << "an epoch counts only if the rule has one";
  EXPECT_TRUE(accepts("openssl >= 1:1", "2:0.9"));
  EXPECT_TRUE(accepts("amdgpu", ""));
  EXPECT_FALSE(accepts("amdgpu < 6", ""));
}

void expect_rising(VersionOrder order, const std::vector<std::string_view>& versions) {
  for (std::size_t a = 0; a < versions.size(); ++a) {
    for (std::size_t b = 0; b < versions.size(); ++b) {
      EXPECT_EQ(compare_versions(versions[a], versions[b], order) <=> 0, a <=> b) << versions[a] << " " << versions[b];
    }
  }
}

TEST(VersionRule, OrdersVersionsAsEachPackageManagerDoes) {
  expect_rising(VersionOrder::kDpkg, {"1.0~~", "1.0~rc1", "1.0", "1.0-1~bpo", "1.0-1", "1.0-10", "1.0a", "1.0+b",
                                      "1.0.1", "1.0.a", "1.10", "1.99999999999999999999999", "1:0.1"});
  expect_rising(VersionOrder::kRpm,
                {"1.0~rc1", "1.0", "1.0-2.el8", "1.0-10.el8", "1.0^git1", "1.0.a", "1.0.1", "1.10", "1:0.1"});
  EXPECT_EQ(compare_versions("1.01", "1_1", VersionOrder::kRpm), 0);
}

}  // namespace
}  // namespace muster
