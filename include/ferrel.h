/* The C interface of ferrel: a global atmosphere model, spherical-harmonic transforms and sparse FFTs.
 *
 * Functions return a status. After an error, ferrel_last_error has its message. Any thread may make
 * any call; calls on one model or plan are serialised. Strings are UTF-8 and NUL-terminated. */
#ifndef FERREL_H
#define FERREL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  FERREL_OK = 0,
  FERREL_CHECK_FAILED = 1, /* the model's state failed a check */
  FERREL_BAD_INPUT = 2,    /* a handle, an argument, a configuration or a file is wrong */
  FERREL_ENVIRONMENT = 3,  /* the disk, memory, GPU or MPI failed */
  FERREL_BUG = 5
};

/* Copies the message of this thread's last error, truncated to `size` bytes with its NUL. Returns
 * its full length, without the NUL. */
int64_t ferrel_last_error(char *buffer, int64_t size);

/* Handles are checked. A zero-initialised handle is null. */
typedef struct { int64_t id; } ferrel_model;
typedef struct { int64_t id; } ferrel_plan;

/* Kinds of values. */
enum { FERREL_DOUBLE = 0, FERREL_SINGLE = 256, FERREL_REAL = 0, FERREL_COMPLEX = 512 };

/* Values in the caller's memory: value [i][j] lies i * strides[0] + j * strides[1] bytes from
 * `data`. Axes of length 1 may be left out of a shape, or added; any other has a stride of at
 * least one real value, of either sign. No pointer is kept after a call.
 * The values are doubles, unless FERREL_SINGLE is added to the rank. Adding FERREL_COMPLEX stands for
 * one more, contiguous, axis of length 2. */
typedef struct {
  void *data;
  int64_t rank; /* 0 to 4, plus the kind of values */
  int64_t shape[4];
  int64_t strides[4];
} ferrel_array;

/* Describes a plain C array of up to four axes; give 1 for those that it lacks. */
static inline ferrel_array ferrel_contiguous(double *data, int64_t a, int64_t b, int64_t c, int64_t d) {
  const int64_t size = sizeof(double);
  ferrel_array array = {data, 4, {a, b, c, d}, {b * c * d * size, c * d * size, d * size, size}};
  return array;
}

/* The same for any kind of values, such as FERREL_SINGLE + FERREL_COMPLEX for float _Complex. */
static inline ferrel_array ferrel_contiguous_of(int kind, void *data, int64_t a, int64_t b, int64_t c, int64_t d) {
  const int64_t size = (kind & FERREL_SINGLE ? 4 : 8) * (kind & FERREL_COMPLEX ? 2 : 1);
  ferrel_array array = {data, 4 + kind, {a, b, c, d}, {b * c * d * size, c * d * size, d * size, size}};
  return array;
}

/* Models. With a communicator, every call except _clock and _shape is collective. */

/* What to do with a folder that holds a run: refuse it, continue from its last restart, or replace it. */
enum { FERREL_NEW = 0, FERREL_RESUME = 1, FERREL_OVERWRITE = 2 };

/* config        a YAML file or a built-in case
 * changes       lines of PATH=VALUE, as for --set; or NULL
 * folder        gets the logs, history and restarts; NULL takes the first free out/CASE-N
 * device        "auto", "cpu", "cuda", "cuda:N", "hip" or "hip:N"; NULL is "auto"
 * threads       for the CPU; 0 takes all cores
 * communicator  points to the result of MPI_Comm_c2f; NULL runs on one rank, with no call to MPI */
int ferrel_model_create(const char *config, const char *changes, const char *folder, int start,
                        const char *device, int threads, const int *communicator, ferrel_model *model);

/* Takes one coupling step, with its output. The last of time.duration also writes a restart. Once a
 * step has failed, every later one returns that error. */
int ferrel_model_step(ferrel_model model);

int ferrel_model_write_restart(ferrel_model model);

/* Waits for the history to reach the disk. The handle is stale afterwards, even after an error. */
int ferrel_model_destroy(ferrel_model model);

/* The coupling steps done, those of the whole run, and the length of one. Any may be NULL. */
int ferrel_model_clock(ferrel_model model, int64_t *steps_done, int64_t *steps, double *step_seconds);

/* A field's shape: this rank's columns, components, and levels from the top. */
int ferrel_model_shape(ferrel_model model, const char *name, int64_t shape[3]);

/* Besides the fields, `name` may be "lat" or "lon" (degrees), "area" (steradians), "column_number"
 * (global, from 1), an export such as "Sa_tbot", or a diagnostic that a stream writes. */
int ferrel_model_get(ferrel_model model, const char *name, const ferrel_array *values);

/* Values that are not finite, or that would fail a bounds check, are rejected and change nothing. */
int ferrel_model_set(ferrel_model model, const char *name, const ferrel_array *values);

/* Transforms. With a communicator, creating a plan, transforming and destroying it are collective,
 * and sizes and arrays are those of this rank's part, which may be empty. All ranks call the plans of
 * one communicator in the same order.
 *
 * The functions that create a plan end in these arguments:
 * precision     FERREL_DOUBLE or FERREL_SINGLE, which all its arrays must have
 * device        as for a model; with an AMD GPU the plan runs on the CPU, and prints a warning
 * threads       its own, for the CPU; 0 takes all cores, which the ranks of a host divide
 * communicator  as for a model */

enum { FERREL_REGULAR = 1, FERREL_OCTAHEDRAL = 2, FERREL_REDUCED = 3 };

/* Spherical harmonics on the unit sphere, for a Gaussian grid with this many rings (latitude circles)
 * between a pole and the equator. For FERREL_REDUCED, `lengths` has the points of each of those,
 * from the pole; otherwise it may be NULL.
 * Grid points are ordered by ring from the north, and eastwards from longitude 0. On one rank, for the
 * triangular truncation T, coefficient m (2 T + 3 - m) / 2 + n - m has the degree n and the order m. */
int ferrel_sphere_create(int grid, int rings, const int *lengths, int truncation, int precision,
                         const char *device, int threads, const int *communicator, ferrel_plan *plan);

/* The same in double precision, on the CPU of one rank. */
int ferrel_plan_create(int grid, int rings, int truncation, int threads, ferrel_plan *plan);

enum { FERREL_DENSE = -1, FERREL_EVEN_SLABS = -1 };

/* A sparse FFT, between C frequencies and a periodic box [Z][Y][X].
 * size         X, Y and Z
 * values       FERREL_COMPLEX, or FERREL_REAL for a real box, whose frequencies have x from 0 to X / 2
 * count        C; or on one rank FERREL_DENSE, for all frequencies as [Z][Y][X] or [Z][Y][X / 2 + 1]
 * frequencies  [C][3], each as x, y, z. An index runs from -(N / 2) to N - 1, and -k means N - k. None
 *              may repeat, and all with the same x and y must be on one rank
 * planes       this rank's share of Z, in the order of the ranks; or FERREL_EVEN_SLABS */
int ferrel_box_create(const int size[3], int values, int64_t count, const int *frequencies, int planes,
                      int precision, const char *device, int threads, const int *communicator,
                      ferrel_plan *plan);

int ferrel_plan_destroy(ferrel_plan plan);

/* The numbers of grid points P and complex coefficients C. Either may be NULL. */
int ferrel_plan_sizes(ferrel_plan plan, int64_t *points, int64_t *coefficients);

/* Copies the name of the plan's device, truncated to `size` bytes with its NUL. It begins with "cpu" or "cuda". */
int ferrel_plan_device(ferrel_plan plan, char *buffer, int64_t size);

/* On the sphere, fills [3][P] doubles on the host with the points' latitudes and longitudes in radians,
 * and their quadrature weights, which sum to one. */
int ferrel_plan_grid(ferrel_plan plan, const ferrel_array *places);

/* On the sphere, fills [C][2] with the degree and the order of each coefficient. `count` is C. */
int ferrel_plan_wavenumbers(ferrel_plan plan, int64_t count, int *wavenumbers);

/* In a box, this rank's first z, counted from 0, and its number of planes. Either may be NULL. */
int ferrel_plan_slab(ferrel_plan plan, int *first, int *planes);

/* With the shapes of the input and the output, for F fields. The leading 2 picks east or north, and
 * vorticity or divergence. A box has only the first two operations, with [planes][Y][X] in the place
 * of [P], and a last [2] if it is complex. */
enum {
  FERREL_DIRECT = 1,           /* [F][P]       to [F][C][2] */
  FERREL_INVERSE = 2,          /* [F][C][2]    to [F][P] */
  FERREL_DIRECT_WINDS = 3,     /* [2][F][P]    to [2][F][C][2] */
  FERREL_INVERSE_WINDS = 4,    /* [2][F][C][2] to [2][F][P] */
  FERREL_GRADIENT = 5,         /* [F][C][2]    to [2][F][P] */
  FERREL_WIND_DERIVATIVES = 6, /* [2][F][C][2] to [2][F][P], the winds' eastward derivatives */
  FERREL_ADJOINT = 64          /* add it to any of those, and swap the shapes */
};

/* If the plan is on a GPU, each array may be in that GPU's memory or in the host's. The call waits for
 * the GPU's earlier work, and the output is complete when it returns. The arrays may overlap,
 * but not the values of the output. */
int ferrel_transform(ferrel_plan plan, int operation, const ferrel_array *input, const ferrel_array *output);

/* Takes `count` plans, inputs and outputs, in turn. If any is wrong, none is transformed. */
int ferrel_transform_many(int64_t count, const ferrel_plan *plans, int operation,
                          const ferrel_array *inputs, const ferrel_array *outputs);

#ifdef __cplusplus
}
#endif

#endif
