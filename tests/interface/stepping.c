/* Steps two models side by side, from another thread each time. usage: stepping DEVICE CHANGES */
#include "expect.h"
#include <omp.h>

int main(int count, char **words) {
  HOLDS(count == 3);
  ferrel_model first, second;
  int64_t steps, shape[3];
  OK(ferrel_model_create("ne4", words[2], "first", FERREL_NEW, words[1], 1, NULL, &first));
  OK(ferrel_model_create("idealized", words[2], "second", FERREL_NEW, words[1], 2, NULL, &second));
  OK(ferrel_model_clock(first, NULL, &steps, NULL));
  OK(ferrel_model_shape(first, "ps", shape));
  double values[5][shape[0]];

  for (int step = 0; step < steps; step++) {
#pragma omp parallel num_threads(4)
    {
      HOLDS(omp_get_num_threads() == 4);
      if (omp_get_thread_num() == step % 4) OK(ferrel_model_step(first));
      if (omp_get_thread_num() == (step + 1) % 4) OK(ferrel_model_step(second));
    }
    const char *names[] = {"Faxa_swvdr", "Faxa_swndr", "Faxa_swvdf", "Faxa_swndf", "Faxa_swnet"};
    for (int n = 0; n < 5; n++) {
      const ferrel_array row = ferrel_contiguous(values[n], shape[0], 1, 1, 1);
      OK(ferrel_model_get(first, names[n], &row));
    }
    /* A field that is set to what it holds changes no bit. */
    const char *state[] = {"T_mid", "qv", "horiz_winds"};
    for (int n = 0; n < 3; n++) {
      int64_t size[3];
      OK(ferrel_model_shape(first, state[n], size));
      double field[size[0] * size[1] * size[2]];
      const ferrel_array all = ferrel_contiguous(field, size[0], size[1], size[2], 1);
      OK(ferrel_model_get(first, state[n], &all));
      OK(ferrel_model_set(first, state[n], &all));
    }
    if (step == 1) {
      OK(ferrel_model_write_restart(second));
      OK(ferrel_model_destroy(second));
      OK(ferrel_model_create("idealized", words[2], "second", FERREL_RESUME, words[1], 2, NULL, &second));
    }
  }
  /* The sea absorbs most of the four parts, of which nearly half is visible. */
  double visible = 0, all = 0, absorbed = 0;
  for (int n = 0; n < shape[0]; n++) {
    visible += values[0][n] + values[2][n];
    all += values[0][n] + values[1][n] + values[2][n] + values[3][n];
    absorbed += values[4][n];
  }
  HOLDS(absorbed > 0.9 * all && absorbed < 0.98 * all && visible > 0.4 * all && visible < 0.6 * all);
  REFUSED(ferrel_model_step(first), "time.duration");
  const ferrel_array row = ferrel_contiguous(values[0], shape[0], 1, 1, 1);
  REFUSED(ferrel_model_set(first, "surf_evap", &row), "surface.scheme");
  OK(ferrel_model_destroy(first));
  OK(ferrel_model_destroy(second));
}
