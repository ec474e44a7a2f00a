#include <stdint.h>

typedef struct {
    int is_input, column, lag;
    double gain; /* of a difference, or 0 for a level */
} term_t;

/* The states are the outputs and then the hidden ones. A history is [depth][state], newest first. */
typedef struct {
    int n_inputs, n_outputs, n_states, depth, n_regressors, n_hidden, gaussian;
    double state_noise; /* the variance of each new state, over that of a reading */
    const term_t *terms;
    const double *weights; /* [feature][state] */
    const double *layer;   /* [unit][regressors, then the bias or the center] */
    const double *stops;   /* [output][least, most], or NULL */
} model_t;

/* Each array has a row a sample. An innovation is the way from a prediction to the interval of its reading.
 *
 * A run follows `warm_up` rows in which an extended Kalman filter finds the state. Then it is a free run, unless the
 * filter `goes_on`. */
typedef struct {
    const double *u, *y, *low, *high, *trust;
    const int64_t *runs; /* [run][first row, length] */
    int n_runs, warm_up, goes_on;
} data_t;

/* Each has a row for each row of the runs. `states` and `jacobian` may be NULL.
 *
 * An error is an innovation times its trust and its output's scale. The Jacobian is that of the predictions, weighted
 * likewise, with the filter's gains taken as given. Its rows are `stride` apart, which is a multiple of 16. */
typedef struct {
    int stride;
    const int *columns; /* of each weight and then of each value of the layer, or -1 for none */
    const double *scale;
    double *errors, *states, *jacobian;
} results_t;

enum outcome { DONE, BLOWN_UP, NO_MEMORY };

enum outcome predict(const model_t *m, const data_t *data, const results_t *results);

/* A first-order filter down each column, in place, settled on the first row. */
void low_pass(double *rows, int64_t n_rows, int n_columns, double pole);
