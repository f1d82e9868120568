// The linker sends the daemons' calls of these functions here: see src/CMakeLists.txt.
#include <sys/stat.h>

#include "faults/world.h"

namespace muster::faults {

std::chrono::nanoseconds wall_clock() asm("__wrap__ZNSt6chrono3_V212system_clock3nowEv");
std::chrono::nanoseconds steady_clock() asm("__wrap__ZNSt6chrono3_V212steady_clock3nowEv");
void daemon_log(std::string_view text) asm("__wrap__ZN6muster8log_lineESt17basic_string_viewIcSt11char_traitsIcEE");
uid_t effective_user() asm("__wrap_geteuid");
int file_status(const char* path, struct stat* status) asm("__wrap_stat");
int real_file_status(const char* path, struct stat* status) asm("__real_stat");
int sync_file(int fd) asm("__wrap_fsync");
int reserve_space(int fd, off_t offset, off_t length) asm("__wrap_posix_fallocate");

std::chrono::nanoseconds wall_clock() {
  return (World::running() != nullptr ? World::running()->now() : World::kBeginning).time_since_epoch();
}

std::chrono::nanoseconds steady_clock() { return wall_clock(); }

void daemon_log(std::string_view text) {
  if (World::running() != nullptr) World::running()->trace("logs: {}", text);
}

// Whoever runs the simulation, its daemons take themselves and their files to be root's, and so serve every user.
uid_t effective_user() { return 0; }

int file_status(const char* path, struct stat* status) {
  const int outcome = real_file_status(path, status);
  status->st_uid = 0;
  return outcome;
}

// Their folder need not outlast the run.
int sync_file(int /*fd*/) { return 0; }

// A run must not depend on how full the real disk is.
int reserve_space(int /*fd*/, off_t /*offset*/, off_t /*length*/) { return 0; }

}  // namespace muster::faults
