#include <ferrel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void expect(int line, int status, int wanted, const char *words) {
  char message[2000] = "";
  if (status != FERREL_OK) ferrel_last_error(message, sizeof message);
  if (status == wanted && strstr(message, words)) return;
  fprintf(stderr, "line %d: status %d for %d: %s\n", line, status, wanted, message);
  exit(1);
}

#define OK(call) expect(__LINE__, call, FERREL_OK, "")
#define REFUSED(call, words) expect(__LINE__, call, FERREL_BAD_INPUT, words)
#define HOLDS(condition) expect(__LINE__, !(condition), 0, "")
