// A stand-in for libnvidia-ml.so.1. Every call reads the folder nvml/ beside the library, which
// tests/integration/hardware.py writes:
//
//   driver     "version", "gpus" (their minor numbers, in order) and "error" (which every call then returns)
//   0, 1...    a GPU's values, by minor number; a value that is absent is not supported
//   0.1...     a MIG slice's
//   events     one a line: minor number, type, Xid, GPU instance
//   hang       while it exists, no call returns
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kOk, kNotStarted, kBadArgument, kUnsupported, kNoPermission, kNotFound = 6, kTooSmall, kTimeout = 10 };
enum { kWrongVersion = 25, kSlices = 7, kPlaces = kSlices + 1, kLine = 4096, kMinors = 256 };

typedef unsigned long long u64;
typedef uintptr_t Device;  // 1 + minor * kPlaces, and then a slice's place counted from 1.
typedef struct {
  char legacy[16];
  unsigned domain, bus, device, id, subsystem;
  char address[32];
} Pci;
typedef struct {
  u64 total, free, used;
} Memory;
typedef struct {
  unsigned version;
  u64 total, reserved, free, used;
} Memory2;
typedef struct {
  unsigned gpu, memory;
} Load;
typedef struct {
  unsigned version, sensor;
  int celsius;
} Temperature;
typedef struct {
  unsigned pid;
  u64 memory;
  unsigned gpu_instance, compute_instance;
} Process;
typedef struct {
  Device device;
  u64 type, data;
  unsigned gpu_instance, compute_instance;
} Event;
typedef struct {
  long offset;
  u64 wanted[kMinors];
} EventSet;

#define TRY(call)                 \
  do {                            \
    int code = (call);            \
    if (code != kOk) return code; \
  } while (0)

static int starts;

static const char* path_of(const char* name) {
  static char path[kLine];
  static int folder;
  Dl_info library;
  if (!folder && dladdr(&starts, &library))
    folder = sprintf(path, "%.*s/nvml/", (int)(strrchr(library.dli_fname, '/') - library.dli_fname), library.dli_fname);
  strcpy(path + folder, name);
  return path;
}

static char* load(const char* name, char* text) {
  FILE* file = fopen(path_of(name), "re");
  text[0] = '\n';
  text[1 + (file ? fread(text + 1, 1, kLine - 2, file) : 0)] = 0;
  if (file) fclose(file);
  return text;
}

static bool look_up(const char* text, const char* key, char* value) {
  char start[64];
  const int length = sprintf(start, "\n%s=", key);
  const char* line = strstr(text, start);
  if (line) sprintf(value, "%.*s", (int)strcspn(line + length, "\n"), line + length);
  return line;
}

static int from_file(const char* name, const char* key, char* value) {
  char text[kLine];
  while (access(path_of("hang"), F_OK) == 0) usleep(20000);
  if (!starts) return kNotStarted;
  if (look_up(load(name, text), "error", value)) return atoi(value);
  return look_up(text, key, value) ? kOk : kUnsupported;
}

static int get(Device device, const char* key, char* value) {
  char name[48];
  const unsigned minor = (device - 1) / kPlaces, place = (device - 1) % kPlaces;
  place ? sprintf(name, "%u.%u", minor, place - 1) : sprintf(name, "%u", minor);
  return from_file(name, key, value);
}

static int get_text(Device device, const char* key, char* text, unsigned size) {
  char value[kLine];
  TRY(device ? get(device, key, value) : from_file("driver", key, value));
  if (strlen(value) >= size) return kTooSmall;
  strcpy(text, value);
  return kOk;
}

static int get_wide(Device device, const char* key, u64* number) {
  char value[kLine];
  TRY(get(device, key, value));
  *number = strtoull(value, NULL, 10);
  return kOk;
}

static int get_number(Device device, const char* key, unsigned* number) {
  u64 wide;
  TRY(get_wide(device, key, &wide));
  *number = (unsigned)wide;
  return kOk;
}

static int get_pci(Device device, const char* key, Pci* pci) {
  char value[kLine];
  TRY(get(device, key, value));
  memset(pci, 0, sizeof *pci);
  if (sscanf(value, "%x:%x:%x", &pci->domain, &pci->bus, &pci->device) != 3) return kUnsupported;
  sprintf(pci->address, "%08X:%02X:%02X.0", pci->domain, pci->bus, pci->device);
  return kOk;
}

// As with the real library, a GPU that the caller's cgroup denies is not counted.
static int list(Device* devices, unsigned* count) {
  char minors[kLine], node[64];
  TRY(from_file("driver", "gpus", minors));
  *count = 0;
  for (char* word = strtok(minors, " "); word; word = strtok(NULL, " ")) {
    sprintf(node, "../dev/nvidia%d", atoi(word));
    if (access(path_of(node), R_OK) == 0) devices[(*count)++] = 1 + (Device)atoi(word) * kPlaces;
  }
  return kOk;
}

int nvmlInit_v2(void) {
  char version[kLine];
  ++starts;
  const int code = from_file("driver", "version", version);
  if (code != kOk) --starts;
  return code;
}

int nvmlShutdown(void) { return starts ? (--starts, kOk) : kNotStarted; }
int nvmlSystemGetDriverVersion(char* text, unsigned size) { return get_text(0, "version", text, size); }

int nvmlDeviceGetCount_v2(unsigned* count) {
  Device devices[kMinors];
  return list(devices, count);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  Device devices[kMinors];
  unsigned count, minor;
  TRY(list(devices, &count));
  if (index >= count) return kBadArgument;
  TRY(get_number(devices[index], "minor", &minor));
  *device = devices[index];
  return kOk;
}

int nvmlDeviceGetUUID(Device device, char* text, unsigned size) { return get_text(device, "uuid", text, size); }
int nvmlDeviceGetName(Device device, char* text, unsigned size) { return get_text(device, "name", text, size); }
int nvmlDeviceGetSerial(Device device, char* text, unsigned size) { return get_text(device, "serial", text, size); }
int nvmlDeviceGetMinorNumber(Device device, unsigned* minor) { return get_number(device, "minor", minor); }
int nvmlDeviceGetPciInfo_v3(Device device, Pci* pci) { return get_pci(device, "pci", pci); }
int nvmlDeviceGetPowerUsage(Device device, unsigned* power) { return get_number(device, "milliwatts", power); }
int nvmlDeviceGetUtilizationRates(Device device, Load* rates) { return get_number(device, "load", &rates->gpu); }
int nvmlDeviceGetGpuInstanceId(Device device, unsigned* id) { return get_number(device, "gi", id); }
int nvmlDeviceGetComputeInstanceId(Device device, unsigned* id) { return get_number(device, "ci", id); }

int nvmlDeviceGetCudaComputeCapability(Device device, int* major, int* minor) {
  char value[kLine];
  TRY(get(device, "capability", value));
  return sscanf(value, "%d.%d", major, minor) == 2 ? kOk : kUnsupported;
}

int nvmlDeviceGetMemoryInfo(Device device, Memory* memory) {
  TRY(get_wide(device, "total_mib", &memory->total));
  TRY(get_wide(device, "memory_mib", &memory->used));
  memory->total <<= 20;
  memory->used <<= 20;
  memory->free = memory->total - memory->used;
  return kOk;
}

#ifndef OLD_DRIVER
int nvmlDeviceGetMemoryInfo_v2(Device device, Memory2* memory) {
  Memory plain;
  if (memory->version != (sizeof *memory | 2 << 24)) return kWrongVersion;
  TRY(nvmlDeviceGetMemoryInfo(device, &plain));
  *memory = (Memory2){memory->version, plain.total, 0, plain.free, plain.used};
  return kOk;
}

int nvmlDeviceGetTemperatureV(Device device, Temperature* temperature) {
  if (temperature->version != (sizeof *temperature | 1 << 24)) return kWrongVersion;
  return get_number(device, "celsius", (unsigned*)&temperature->celsius);
}
#else
int nvmlDeviceGetTemperature(Device device, unsigned sensor, unsigned* celsius) {
  return sensor ? kBadArgument : get_number(device, "celsius", celsius);
}
#define nvmlDeviceGetComputeRunningProcesses_v3 nvmlDeviceGetComputeRunningProcesses_v2
#define nvmlDeviceGetGraphicsRunningProcesses_v3 nvmlDeviceGetGraphicsRunningProcesses_v2
#endif

// "PID:MEBIBYTES ...", with -1 for an amount that is not known.
static int get_processes(Device device, const char* key, unsigned* count, Process* processes) {
  char value[kLine];
  const unsigned room = *count;
  TRY(get(device, key, value));
  *count = 0;
  for (char* word = strtok(value, " "); word; word = strtok(NULL, " "), ++*count) {
    const long long size = atoll(strchr(word, ':') + 1);
    if (*count < room) processes[*count] = (Process){atoi(word), size < 0 ? ~0ULL : (u64)size << 20, ~0U, ~0U};
  }
  return *count > room ? kTooSmall : kOk;
}

int nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned* count, Process* processes) {
  return get_processes(device, "processes", count, processes);
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(Device device, unsigned* count, Process* processes) {
  return get_processes(device, "graphics", count, processes);
}

int nvmlDeviceGetTotalEccErrors(Device device, unsigned type, unsigned counter, u64* count) {
  return counter ? kUnsupported : get_wide(device, type ? "uncorrected" : "corrected", count);
}

int nvmlDeviceGetRemappedRows(Device device, unsigned* corrected, unsigned* uncorrected, unsigned* pending,
                              unsigned* failed) {
  *corrected = *uncorrected = 0;
  TRY(get_number(device, "remap_pending", pending));
  return get_number(device, "remap_failed", failed);
}

int nvmlDeviceGetRetiredPagesPendingStatus(Device device, unsigned* pending) {
  return get_number(device, "retirement_pending", pending);
}

int nvmlDeviceGetMigMode(Device device, unsigned* current, unsigned* pending) {
  TRY(get_number(device, "mig", pending));
  *current = *pending;
  return kOk;
}

int nvmlDeviceGetMaxMigDeviceCount(Device device, unsigned* count) {
  TRY(get_number(device, "mig", count));
  *count = kSlices;
  return kOk;
}

int nvmlDeviceGetMigDeviceHandleByIndex(Device device, unsigned index, Device* slice) {
  unsigned instance;
  if (index >= kSlices) return kBadArgument;
  *slice = device + 1 + index;
  const int code = get_number(*slice, "gi", &instance);
  return code == kUnsupported ? kNotFound : code;
}

// "linkN" holds the other end's PCI address, or "switch".
static const char* link_key(unsigned link) {
  static char key[32];
  sprintf(key, "link%u", link);
  return key;
}

int nvmlDeviceGetNvLinkState(Device device, unsigned link, unsigned* active) {
  TRY(get_number(device, link_key(link), active));
  *active = 1;
  return kOk;
}

int nvmlDeviceGetNvLinkRemotePciInfo_v2(Device device, unsigned link, Pci* pci) {
  return get_pci(device, link_key(link), pci);
}

int nvmlDeviceGetNvLinkRemoteDeviceType(Device device, unsigned link, unsigned* type) {
  char value[kLine];
  TRY(get(device, link_key(link), value));
  *type = strcmp(value, "switch") == 0 ? 2 : 0;
  return kOk;
}

int nvmlEventSetCreate(EventSet** set) {
  FILE* file = fopen(path_of("events"), "re");
  *set = calloc(1, sizeof **set);
  if (!file) return kOk;
  fseek(file, 0, SEEK_END);  // Earlier events are not replayed.
  (*set)->offset = ftell(file);
  fclose(file);
  return kOk;
}

int nvmlEventSetFree(EventSet* set) { return free(set), kOk; }
int nvmlDeviceGetSupportedEventTypes(Device device, u64* types) { return get_wide(device, "events", types); }

int nvmlDeviceRegisterEvents(Device device, u64 types, EventSet* set) {
  u64 supported;
  TRY(nvmlDeviceGetSupportedEventTypes(device, &supported));
  if (types & ~supported) return kUnsupported;
  set->wanted[(device - 1) / kPlaces] |= types;
  return kOk;
}

int nvmlEventSetWait_v2(EventSet* set, Event* event, unsigned milliseconds) {
  FILE* file = fopen(path_of("events"), "re");
  unsigned minor;
  bool found = false;
  if (file) fseek(file, set->offset, SEEK_SET);
  while (file && !found &&
         fscanf(file, "%u %llu %llu %u", &minor, &event->type, &event->data, &event->gpu_instance) == 4) {
    set->offset = ftell(file);
    event->device = 1 + (Device)minor * kPlaces;
    event->compute_instance = ~0U;
    found = set->wanted[minor] & event->type;
  }
  if (file) fclose(file);
  if (!found && milliseconds) usleep(milliseconds * 1000);
  return found ? kOk : kTimeout;
}
