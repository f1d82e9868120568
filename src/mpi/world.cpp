#include "mpi/world.h"

#include <unistd.h>

#include <fmt/format.h>

#include "base/text.h"

namespace muster::mpi {
namespace {

// The library copies each value. The copies are needed for as long as this process lives, so nothing frees them.
class Attributes {
 public:
  explicit Attributes(const Library& library) : library_(library) {}

  void add(const char* key, const void* value, pmix_data_type_t type) {
    library_.load_info(&list_.emplace_back(), key, value, type);
  }
  void add_text(const char* key, const std::string& text) { add(key, text.c_str(), PMIX_STRING); }
  void add_number(const char* key, std::size_t number, pmix_data_type_t type = PMIX_UINT32) {
    const auto value = static_cast<std::uint32_t>(number);
    add(key, &value, type);
  }
  void add_short(const char* key, std::size_t number) {
    const auto value = static_cast<std::uint16_t>(number);
    add(key, &value, PMIX_UINT16);
  }
  void add_group(const char* key, Attributes group) {
    const pmix_data_array_t array{.type = PMIX_INFO, .size = group.size(), .array = group.data()};
    add(key, &array, PMIX_DATA_ARRAY);
  }

  [[nodiscard]] pmix_info_t* data() { return list_.data(); }
  [[nodiscard]] std::size_t size() const { return list_.size(); }

 private:
  const Library& library_;
  std::vector<pmix_info_t> list_;
};

std::string listed(const Numbers& ranks) { return fmt::format("{}", fmt::join(ranks.values, ",")); }

void add_tasks(const Library& library, const wire::MpiWorld& world, Attributes& attributes) {
  for (std::size_t node = 0; node < world.hosts.size(); ++node) {
    for (std::size_t local = 0; const std::uint32_t rank : world.ranks.at(node).values) {
      Attributes task(library);
      for (const char* key : {PMIX_RANK, PMIX_GLOBAL_RANK, PMIX_APP_RANK}) task.add_number(key, rank, PMIX_PROC_RANK);
      for (const char* key : {PMIX_LOCAL_RANK, PMIX_NODE_RANK}) task.add_short(key, local);
      task.add_number(PMIX_APPNUM, 0);
      task.add_number(PMIX_NODEID, node);
      task.add_text(PMIX_HOSTNAME, world.hosts[node]);
      attributes.add_group(PMIX_PROC_DATA, std::move(task));
      ++local;
    }
  }
}

Result<> register_world(const Library& library, const wire::MpiWorld& world) {
  std::size_t size = 0;
  std::vector<std::string> ranks_by_host;
  for (const Numbers& ranks : world.ranks) {
    size += ranks.values.size();
    ranks_by_host.push_back(listed(ranks));
  }
  char* hosts = nullptr;
  char* ranks = nullptr;
  MUSTER_TRY(library.check(library.encode_hosts(join(world.hosts, ",").c_str(), &hosts), "encode the hosts"));
  MUSTER_TRY(library.check(library.encode_ranks(join(ranks_by_host, ";").c_str(), &ranks), "encode the ranks"));

  const Numbers& local = world.ranks.at(world.node);
  Attributes attributes(library);
  attributes.add_text(PMIX_JOBID, world.name);
  for (const char* key : {PMIX_UNIV_SIZE, PMIX_JOB_SIZE, PMIX_MAX_PROCS, PMIX_APP_SIZE})
    attributes.add_number(key, size);
  attributes.add_number(PMIX_JOB_NUM_APPS, 1);
  attributes.add_number(PMIX_NUM_NODES, world.hosts.size());
  attributes.add(PMIX_NODE_MAP, hosts, PMIX_REGEX);
  attributes.add(PMIX_PROC_MAP, ranks, PMIX_REGEX);
  for (const char* key : {PMIX_LOCAL_SIZE, PMIX_NODE_SIZE}) attributes.add_number(key, local.values.size());
  attributes.add_text(PMIX_LOCAL_PEERS, listed(local));
  attributes.add_number(PMIX_LOCALLDR, local.values.at(0), PMIX_PROC_RANK);
  add_tasks(library, world, attributes);
  return library.check(library.register_world(process_of(world, 0).nspace, static_cast<int>(local.values.size()),
                                              attributes.data(), attributes.size(), nullptr, nullptr),
                       "register the step");
}

}  // namespace

pmix_proc_t process_of(const wire::MpiWorld& world, std::uint32_t rank) {
  pmix_proc_t process{.rank = rank};
  world.name.copy(process.nspace, PMIX_MAX_NSLEN);
  return process;
}

Result<wire::MpiReady> open_world(const Library& library, pmix_server_module_t& callbacks,
                                  const wire::MpiWorld& world) {
  Attributes settings(library);
  settings.add_text(PMIX_HOSTNAME, world.hosts.at(world.node));
  MUSTER_TRY(library.check(library.init(&callbacks, settings.data(), settings.size()), "start"));
  MUSTER_TRY(register_world(library, world));

  wire::MpiReady ready;
  for (const std::uint32_t rank : world.ranks.at(world.node).values) {
    const pmix_proc_t task = process_of(world, rank);
    MUSTER_TRY(library.check(library.register_client(&task, ::geteuid(), ::getegid(), nullptr, nullptr, nullptr),
                             "register a task"));
    char** entries = nullptr;
    MUSTER_TRY(library.check(library.client_environment(&task, &entries), "describe a task"));
    std::vector<std::string>& environment = ready.tasks.emplace_back().environment;
    for (char* const* entry = entries; *entry != nullptr; ++entry) environment.emplace_back(*entry);
  }
  return ready;
}

}  // namespace muster::mpi
