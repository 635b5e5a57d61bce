/* Changes and steps a model on all ranks but the first. usage: ranks FOLDER CHANGES */
#include "expect.h"
#include <mpi.h>

int main(int count, char **words) {
  int rank, communicator = 0;
  ferrel_model model;
  MPI_Comm own;
  HOLDS(count == 3);
  REFUSED(ferrel_model_create("idealized", NULL, NULL, FERREL_NEW, "cpu", 1, &communicator, &model), "MPI_Init");
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank > 0, rank, &own);
  communicator = MPI_Comm_c2f(own);
  if (rank > 0) {
    int64_t shape[3];
    /* Only the root finds this fault. */
    REFUSED(ferrel_model_create("idealized", words[2], words[0], FERREL_NEW, "cpu", 1, &communicator, &model), "is a file");
    REFUSED(ferrel_model_create("idealized", words[2], words[1], FERREL_NEW, "cpu", rank == 1 ? -1 : 1, &communicator, &model), "threads");
    OK(ferrel_model_create("idealized", words[2], words[1], FERREL_NEW, "cpu", 1, &communicator, &model));
    OK(ferrel_model_shape(model, "T_mid", shape));
    double air[shape[0]][shape[2]], numbers[shape[0]];
    const ferrel_array all = ferrel_contiguous(air[0], shape[0], shape[2], 1, 1);
    const ferrel_array row = ferrel_contiguous(numbers, shape[0], 1, 1, 1);
    REFUSED(ferrel_model_get(model, "T_mid", rank == 1 ? &row : &all), "shape");
    OK(ferrel_model_get(model, "column_number", &row));
    for (int step = 0; step < 4; step++) {
      OK(ferrel_model_get(model, "T_mid", &all));
      for (int n = 0; n < shape[0]; n++) air[n][5] += 0.001 * numbers[n];
      OK(ferrel_model_set(model, "T_mid", &all));
      OK(ferrel_model_step(model));
    }
    OK(ferrel_model_destroy(model));
  }
  MPI_Finalize();
}
