/* A stand-in for NVRTC MAJOR.MINOR that knows the architectures ARCHS, and compiles nothing. */
#include <string.h>

static const int archs[] = {ARCHS};

int nvrtcVersion(int *major, int *minor) { *major = MAJOR; *minor = MINOR; return 0; }
int nvrtcGetNumSupportedArchs(int *count) { *count = sizeof archs / sizeof *archs; return 0; }
int nvrtcGetSupportedArchs(int *all) { memcpy(all, archs, sizeof archs); return 0; }
int nvrtcCreateProgram(void) { return 1; }
int nvrtcCompileProgram(void) { return 1; }
int nvrtcDestroyProgram(void) { return 0; }
