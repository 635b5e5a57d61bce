/* Wrong handles, pointers and sizes. It is run under valgrind. */
#include "expect.h"
#include <math.h>

int main(void) {
  const char *small = "grid={ne: 2, levels: 4}\noutput=[]\nprocesses=[held_suarez]\n"
                      "inject={process: held_suarez, field: T_mid, value: .nan}";
  ferrel_model model, gone;
  ferrel_plan plan, stale;
  double values[96][4] = {{0}}, coefficients[3][2];
  int64_t shape[3];
  ferrel_array all = ferrel_contiguous(values[0], 96, 4, 1, 1), grid = ferrel_contiguous(values[0], 8, 1, 1, 1);
  ferrel_array spectral = ferrel_contiguous(coefficients[0], 3, 2, 1, 1);

  REFUSED(ferrel_model_create(NULL, NULL, NULL, FERREL_NEW, "cpu", 1, NULL, &gone), "null");
  REFUSED(ferrel_model_create("idealized", NULL, NULL, FERREL_NEW, "cpu", 1, NULL, NULL), "null");
  REFUSED(ferrel_model_create("idealized", "grid.nee=2", NULL, FERREL_NEW, "cpu", 1, NULL, &gone), "`ne`");
  REFUSED(ferrel_model_create("idealized", small, NULL, -1, "cpu", 1, NULL, &gone), "start");
  REFUSED(ferrel_model_create("idealized", small, NULL, FERREL_NEW, "\xff", 1, NULL, &gone), "UTF-8");
  REFUSED(ferrel_model_step(gone), "null");
  OK(ferrel_model_create("idealized", small, "misused", FERREL_NEW, "cpu", 1, NULL, &gone));
  OK(ferrel_model_destroy(gone));
  OK(ferrel_model_create("idealized", small, "misused", FERREL_OVERWRITE, "cpu", 1, NULL, &model));
  REFUSED(ferrel_plan_create(4, 1, 1, 1, &stale), "not a kind of grid");
  REFUSED(ferrel_plan_create(FERREL_REGULAR, -1, 1, 1, &stale), "`rings` is -1");
  REFUSED(ferrel_plan_create(FERREL_REGULAR, 1, 2, 1, &stale), "truncation");
  REFUSED(ferrel_plan_create(FERREL_REGULAR, 1, 1, 1, NULL), "null");
  REFUSED(ferrel_plan_create(FERREL_REGULAR, 1, 1, -1, &stale), "threads");
  OK(ferrel_plan_create(FERREL_REGULAR, 1, 1, 1, &stale));
  OK(ferrel_plan_destroy(stale));
  OK(ferrel_plan_create(FERREL_REGULAR, 1, 1, 1, &plan));

  const ferrel_model models[] = {{0}, gone, {plan.id}, {1}, {-1}};
  const ferrel_plan plans[] = {{0}, stale, {model.id}, {1}, {-1}};
  for (int n = 0; n < 5; n++) {
    REFUSED(ferrel_model_step(models[n]), "handle");
    REFUSED(ferrel_model_write_restart(models[n]), "handle");
    REFUSED(ferrel_model_clock(models[n], shape, NULL, NULL), "handle");
    REFUSED(ferrel_model_shape(models[n], "ps", shape), "handle");
    REFUSED(ferrel_model_get(models[n], "T_mid", &all), "handle");
    REFUSED(ferrel_model_set(models[n], "T_mid", &all), "handle");
    REFUSED(ferrel_model_destroy(models[n]), "handle");
    REFUSED(ferrel_plan_sizes(plans[n], shape, NULL), "handle");
    REFUSED(ferrel_plan_grid(plans[n], &all), "handle");
    REFUSED(ferrel_transform(plans[n], FERREL_DIRECT, &grid, &spectral), "handle");
    REFUSED(ferrel_plan_destroy(plans[n]), "handle");
    const ferrel_plan pair[] = {plan, plans[n]};
    const ferrel_array inputs[] = {grid, grid}, outputs[] = {spectral, spectral};
    coefficients[0][0] = 7;
    REFUSED(ferrel_transform_many(2, pair, FERREL_DIRECT, inputs, outputs), "transform 2 of 2");
    HOLDS(coefficients[0][0] == 7);
  }

  ferrel_array wrong[] = {all, all, all, all, all, all, ferrel_contiguous(values[0], 4, 96, 1, 1)};
  wrong[0].data = NULL, wrong[1].rank = 5, wrong[2].rank = -1, wrong[3].shape[0] = -96, wrong[4].shape[1] = INT64_MAX;
  wrong[5].strides[1] = 1;
  for (int n = 0; n < 7; n++) {
    REFUSED(ferrel_model_get(model, "T_mid", &wrong[n]), "`T_mid`");
    REFUSED(ferrel_model_set(model, "T_mid", &wrong[n]), "`T_mid`");
    REFUSED(ferrel_transform(plan, FERREL_DIRECT, &wrong[n], &spectral), "`input`");
    REFUSED(ferrel_transform(plan, FERREL_INVERSE, &spectral, &wrong[n]), "`output`");
  }
  REFUSED(ferrel_model_get(model, NULL, &all), "null");
  REFUSED(ferrel_model_get(model, "T_mid", NULL), "null");
  REFUSED(ferrel_model_shape(model, "T_mid", NULL), "null");
  REFUSED(ferrel_model_get(model, "T_mdi", &all), "`T_mid`");
  REFUSED(ferrel_model_set(model, "p_mid", &all), "cannot be set");
  REFUSED(ferrel_model_set(model, "T_mid", &all), "column 1, outside");
  values[95][3] = NAN;
  REFUSED(ferrel_model_set(model, "U", &all), "NaN in physics column 96");
  ferrel_array crowded = spectral;
  crowded.strides[0] = sizeof(double);
  REFUSED(ferrel_transform(plan, FERREL_DIRECT, &grid, &crowded), "overlap each other");
  REFUSED(ferrel_transform(plan, 0, &grid, &spectral), "not an operation");
  REFUSED(ferrel_transform(plan, FERREL_DIRECT, NULL, &spectral), "null");
  REFUSED(ferrel_transform_many(-1, &plan, FERREL_DIRECT, &grid, &spectral), "negative");
  const int size[3] = {4, 4, 4}, twice[2][3] = {{0, 3, 0}, {0, -1, 0}}, beyond[3] = {0, 0, 4};
  const int lengths[1] = {0};
  REFUSED(ferrel_box_create(size, FERREL_COMPLEX, 2, twice[0], -1, FERREL_DOUBLE, "cpu", 1, NULL, &stale), "repeats");
  REFUSED(ferrel_box_create(size, FERREL_REAL, 1, beyond, -1, FERREL_DOUBLE, "cpu", 1, NULL, &stale), "out of range");
  REFUSED(ferrel_box_create(size, FERREL_REAL, INT64_MAX, beyond, -1, FERREL_DOUBLE, "cpu", 1, NULL, &stale), "at most 64");
  REFUSED(ferrel_box_create(size, FERREL_REAL, 1, NULL, -1, FERREL_DOUBLE, "cpu", 1, NULL, &stale), "null");
  REFUSED(ferrel_box_create(NULL, FERREL_REAL, 0, NULL, -1, FERREL_DOUBLE, "cpu", 1, NULL, &stale), "null");
  REFUSED(ferrel_box_create(size, 1, 0, NULL, -1, FERREL_DOUBLE, "cpu", 1, NULL, &stale), "kind of values");
  REFUSED(ferrel_box_create(size, FERREL_REAL, 0, NULL, -1, 4, "cpu", 1, NULL, &stale), "not a precision");
  REFUSED(ferrel_sphere_create(FERREL_REDUCED, 1, lengths, 1, FERREL_DOUBLE, "cpu", 1, NULL, &stale), "0 points");
  REFUSED(ferrel_sphere_create(FERREL_REDUCED, 1, NULL, 1, FERREL_DOUBLE, "cpu", 1, NULL, &stale), "null");
  REFUSED(ferrel_plan_slab(plan, NULL, NULL), "on the sphere");
  REFUSED(ferrel_plan_wavenumbers(plan, 2, NULL), "3 are needed");
  const ferrel_array floats = ferrel_contiguous_of(FERREL_SINGLE + FERREL_COMPLEX, coefficients, 3, 1, 1, 1);
  REFUSED(ferrel_transform(plan, FERREL_DIRECT, &grid, &floats), "single precision");
  OK(ferrel_box_create(size, FERREL_REAL, FERREL_DENSE, NULL, FERREL_EVEN_SLABS, FERREL_SINGLE, "cpu", 1, NULL, &stale));
  REFUSED(ferrel_plan_grid(stale, &all), "of a box");
  OK(ferrel_plan_destroy(stale));
  OK(ferrel_transform_many(0, NULL, FERREL_DIRECT, NULL, NULL));
  char tiny[4];
  HOLDS(ferrel_last_error(tiny, sizeof tiny) == ferrel_last_error(NULL, 9) && strlen(tiny) == 3);

  for (int n = 0; n < 2; n++) expect(__LINE__, ferrel_model_step(model), FERREL_CHECK_FAILED, "field T_mid");
  OK(ferrel_model_get(model, "T_mid", &all));
  OK(ferrel_model_destroy(model));
  OK(ferrel_plan_destroy(plan));
}
