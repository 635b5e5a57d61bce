/* A mistake on the last rank alone is an error on all, and leaves the plans usable. It needs 3 ranks. */
#include "expect.h"
#include <math.h>
#include <mpi.h>

enum { FIELDS = 2, POINTS = 24, COEFFICIENTS = 3 };
static double grid[FIELDS][POINTS], coefficients[FIELDS][COEFFICIENTS][2];

/* On 3 ranks, each has one pair of rings of 12 points. */
static ferrel_plan create(MPI_Comm ranks) {
  const int communicator = MPI_Comm_c2f(ranks);
  ferrel_plan plan;
  OK(ferrel_sphere_create(FERREL_REGULAR, ranks == MPI_COMM_WORLD ? 3 : 1, NULL, 1, FERREL_DOUBLE, "cpu", 1, &communicator, &plan));
  return plan;
}

/* Direct transforms of a constant, with arrays that suit `like`. */
static int transform(int count, const ferrel_plan *plans, const ferrel_plan *like, int fields) {
  ferrel_array inputs[2], outputs[2];
  for (int n = 0; n < abs(count); n++) {
    int64_t points, own;
    OK(ferrel_plan_sizes(like[n], &points, &own));
    inputs[n] = ferrel_contiguous(grid[0], fields, points, 1, 1);
    outputs[n] = ferrel_contiguous(coefficients[0][0], fields, own, 2, 1);
  }
  for (int n = 0; n < POINTS; n++) grid[0][n] = 5;
  coefficients[0][0][0] = 0;
  return ferrel_transform_many(count, plans, FERREL_DIRECT, inputs, outputs);
}

int main(void) {
  int rank;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int is_last = rank == 2;

  /* The stale plan was the only one of its communicator. */
  const ferrel_plan stale = create(MPI_COMM_WORLD), null = {0}, unset = {77};
  OK(ferrel_plan_destroy(stale));
  const ferrel_plan plans[] = {create(MPI_COMM_WORLD), create(MPI_COMM_WORLD)};
  REFUSED(transform(1, is_last ? &stale : plans, plans, 1), "has been destroyed");
  REFUSED(transform(1, &stale, plans, 1), "has been destroyed");
  REFUSED(transform(1, is_last ? &null : plans, plans, 1), "is null");
  REFUSED(transform(1, is_last ? &unset : plans, plans, 1), "not that of a plan");
  REFUSED(transform(1, is_last ? NULL : plans, plans, 1), "`plans`");
  REFUSED(transform(is_last ? -1 : 1, plans, plans, 1), "negative");
  REFUSED(transform(1, plans + is_last, plans, 1), "differ in the plans");
  REFUSED(transform(1 + is_last, plans, plans, 1), "differ in the plans");
  REFUSED(transform(1, plans, plans, rank > 0), "batches of 0 to 1");

  /* The handle of a rank's own plan tells nobody, even when it is stale. */
  if (is_last) {
    ferrel_plan own;
    OK(ferrel_plan_create(FERREL_REGULAR, 1, 1, 1, &own));
    OK(ferrel_plan_destroy(own));
    REFUSED(transform(1, &own, plans, 1), "has been destroyed");
  }

  /* Only the second communicator can find that its plans differ, and rank 0 is not in it. */
  MPI_Comm pair;
  MPI_Comm_split(MPI_COMM_WORLD, rank > 0, rank, &pair);
  const ferrel_plan mixed[] = {plans[0], create(pair)};
  const ferrel_plan other = create(pair);
  MPI_Comm_free(&pair);
  REFUSED(transform(2, (ferrel_plan[]){mixed[0], is_last ? other : mixed[1]}, mixed, 1), "differ in the plans");
  OK(transform(2, mixed, mixed, 1));
  OK(ferrel_plan_destroy(other));
  OK(ferrel_plan_destroy(mixed[1]));

  OK(transform(2, plans, plans, FIELDS));
  HOLDS(rank > 0 || fabs(coefficients[0][0][0] - 5) < 1e-14);
  OK(ferrel_plan_destroy(plans[0]));
  MPI_Finalize();
  REFUSED(transform(1, plans + 1, plans + 1, 1), "before MPI_Finalize");
  OK(ferrel_plan_destroy(plans[1]));
}
