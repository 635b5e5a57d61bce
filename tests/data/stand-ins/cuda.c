/* A stand-in for the NVIDIA driver, which goes as far as the first kernel. The environment gives
   its version (DRIVER), the compute capability (CAPABILITY), the free bytes (FREE), and whether each
   rank has a MIG instance of its own (MIG). */
#include <stdlib.h>
#include <string.h>

static long setting(const char *name) { return getenv(name) ? atol(getenv(name)) : 0; }

int cuDriverGetVersion(int *version) { *version = setting("DRIVER"); return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char *name, int length, int device) { strncpy(name, "stand-in", length); return 0; }
int cuDeviceGetUuid(char *uuid, int device) { memset(uuid, 7, 16); return 0; }

int cuDeviceGetUuid_v2(char *uuid, int device) {
  memset(uuid, setting("MIG") ? 8 + setting("OMPI_COMM_WORLD_RANK") : 7, 16);
  return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  enum { THREADS = 39, MAJOR = 75, MINOR = 76, SHARED = 81, BLOCK_SHARED = 97, POOLS = 115 };
  switch (attribute) {
    case MAJOR: *value = setting("CAPABILITY") / 10; break;
    case MINOR: *value = setting("CAPABILITY") % 10; break;
    case THREADS: *value = 2048; break;
    case SHARED: case BLOCK_SHARED: *value = 98304; break;
    case POOLS: *value = 0; break;
    default: *value = 80;
  }
  return 0;
}

int cuMemGetInfo_v2(size_t *free, size_t *total) {
  *total = 1ul << 34;
  *free = setting("FREE") ? setting("FREE") : *total;
  return 0;
}

#define GIVES_HANDLE(name) int name(size_t *handle) { *handle = 256; return 0; }
GIVES_HANDLE(cuDevicePrimaryCtxRetain)
GIVES_HANDLE(cuCtxGetCurrent)
GIVES_HANDLE(cuStreamCreate)
GIVES_HANDLE(cuMemAlloc_v2)

#define SUCCEEDS(name) int name(void) { return 0; }
SUCCEEDS(cuInit)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuCtxSynchronize)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2)
SUCCEEDS(cuMemsetD8Async)
SUCCEEDS(cuMemFree_v2)
SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuStreamDestroy_v2)
