// muster-tty.so: preloaded into a job's own sshd, on a host whose terminals are not made in the group tty.
//
// sshd would put each one in that group, and gives up when it cannot, as an ordinary user. Where there is no such
// group, it keeps the terminal to the user alone.

#include <dlfcn.h>
#include <grp.h>

#include <cstring>

extern "C" group* getgrnam(const char* name) {
  if (std::strcmp(name, "tty") == 0) return nullptr;
  return reinterpret_cast<decltype(&getgrnam)>(::dlsym(RTLD_NEXT, "getgrnam"))(name);  // NOLINT(*-reinterpret-cast)
}
