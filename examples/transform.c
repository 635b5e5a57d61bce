/* Takes a batch of fields to spherical harmonics and back.
 *   cc transform.c $(pkg-config --cflags --libs ferrel) -lm */
#include <ferrel.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TRUNCATION = 31, FIELDS = 4 };

static void check(int status) {
  char message[1000];
  if (status == FERREL_OK) return;
  ferrel_last_error(message, sizeof message);
  fprintf(stderr, "%s\n", message);
  exit(status);
}

int main(void) {
  ferrel_plan plan;
  int64_t points, count;
  check(ferrel_plan_create(FERREL_OCTAHEDRAL, TRUNCATION + 1, TRUNCATION, 0, &plan));
  check(ferrel_plan_sizes(plan, &points, &count));

  double (*places)[points] = malloc(3 * sizeof *places);
  double (*fields)[points] = malloc(FIELDS * sizeof *fields);
  double (*coefficients)[count][2] = malloc(FIELDS * sizeof *coefficients);
  const ferrel_array where = ferrel_contiguous(places[0], 3, points, 1, 1);
  const ferrel_array grid = ferrel_contiguous(fields[0], FIELDS, points, 1, 1);
  const ferrel_array spectral = ferrel_contiguous(coefficients[0][0], FIELDS, count, 2, 1);

  /* Field f is f + sin(latitude). The harmonic of degree 1 and order 0 is sqrt(3) sin(latitude). */
  check(ferrel_plan_grid(plan, &where));
  for (int f = 0; f < FIELDS; f++)
    for (int64_t p = 0; p < points; p++) fields[f][p] = f + sin(places[0][p]);
  check(ferrel_transform(plan, FERREL_DIRECT, &grid, &spectral));
  check(ferrel_transform(plan, FERREL_INVERSE, &spectral, &grid));

  double error = 0;
  for (int f = 0; f < FIELDS; f++) {
    printf("field %d: mean %.6f, degree 1 %.6f\n", f, coefficients[f][0][0], coefficients[f][1][0]);
    error += fabs(coefficients[f][0][0] - f) + fabs(coefficients[f][1][0] - 1 / sqrt(3));
    error += fabs(fields[f][0] - f - sin(places[0][0]));
  }
  free(places), free(fields), free(coefficients);
  check(ferrel_plan_destroy(plan));
  return !(error < 1e-12);
}
