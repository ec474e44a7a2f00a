/* A candidate's predictions in scaled units, and their forward sensitivities. */
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "predictor.h"

/* Wider registers give the same bits, since no sum is reordered. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define WIDEST_REGISTERS __attribute__((target_clones("avx2", "default"), flatten))
#else
#define WIDEST_REGISTERS
#endif

#define LANES 4
#define CACHE_LINE 64
#define HIDDEN_VARIANCE 1e3 /* at the start, over that of a reading */
#define BOUND 1e7
#define FADED 100        /* a Gaussian's smaller values would only breed slow subnormal numbers... */
#define FORGOTTEN 1e-100 /* ...and so would a decayed sensitivity, so adding this rounds it away */

typedef double lanes_t __attribute__((vector_size(LANES * sizeof(double)), aligned(sizeof(double)), may_alias));

/* A value of the history, or the next value of a state, with its derivative by each column. */
typedef struct {
    double value;
    double *slopes;
} dual_t;

static int unit_size(const model_t *m)
{
    return m->n_regressors + (m->gaussian ? m->n_regressors : 1);
}

static int n_features(const model_t *m)
{
    return m->n_hidden + m->n_regressors + 1;
}

static void add_slope(dual_t *dual, int column, double slope)
{
    if (column >= 0) {
        dual->slopes[column] += slope;
    }
}

static void gather(const model_t *m, const double *u, const dual_t *history, double *x)
{
    for (int i = 0; i < m->n_regressors; ++i) {
        const term_t *t = &m->terms[i];
        if (t->is_input) {
            const double *newer = u - t->lag * m->n_inputs + t->column;
            x[i] = t->gain > 0 ? t->gain * (newer[0] - newer[-m->n_inputs]) : newer[0];
        } else {
            const dual_t *newer = history + (t->lag - 1) * m->n_states + t->column;
            x[i] = t->gain > 0 ? t->gain * (newer[0].value - newer[m->n_states].value) : newer[0].value;
        }
    }
    x[m->n_regressors] = 1;
}

/* phi is (the units, x, 1). A sigmoid's slope is by its activation. */
static void activate(const model_t *m, double *phi, double *slope)
{
    const int n = m->n_regressors;
    const double *x = phi + m->n_hidden;
    for (int j = 0; j < m->n_hidden; ++j) {
        const double *unit = m->layer + j * unit_size(m);
        double sum = 0;
        if (m->gaussian) {
            for (int i = 0; i < n; ++i) {
                const double offset = unit[i] * (x[i] - unit[n + i]);
                sum += offset * offset;
            }
            slope[j] = phi[j] = sum < FADED ? exp(-sum / 2) : 0;
        } else {
            for (int i = 0; i <= n; ++i) {
                sum += unit[i] * x[i];
            }
            sum = sum > 1 ? 1 : sum < -1 ? -1 : sum;
            phi[j] = sum * (1.5 - 0.5 * sum * sum);
            slope[j] = 1.5 - 1.5 * sum * sum;
        }
    }
}

/* Of unit j: by the regressor, and by its own parameters. */
static void differentiate_unit(const model_t *m, const double *x, int j, double slope, double *by_x, double *by_own)
{
    const int n = m->n_regressors;
    const double *unit = m->layer + j * unit_size(m);
    if (m->gaussian) {
        for (int i = 0; i < n; ++i) {
            const double pull = slope * unit[i] * (x[i] - unit[n + i]);
            by_x[i] = -pull * unit[i];
            by_own[i] = -pull * (x[i] - unit[n + i]);
            by_own[n + i] = pull * unit[i];
        }
    } else {
        for (int i = 0; i < n; ++i) {
            by_x[i] = slope * unit[i];
            by_own[i] = slope * x[i];
        }
        by_own[n] = slope;
    }
}

static void add_scaled(double *restrict to, const double *restrict from, double scale, int n)
{
    for (int i = 0; i < n; ++i) {
        to[i] += scale * from[i];
    }
}

/* The chain rule: next's slopes are by_history times the history's. The sums stay in registers. */
static void propagate(const model_t *m, const double *by_history, const dual_t *history, dual_t *next, int stride)
{
    const int n = m->depth * m->n_states;
    for (int first = 0; first < stride; first += 4 * LANES) {
        for (int s = 0; s < m->n_states; ++s) {
            lanes_t a = {0}, b = {0}, c = {0}, d = {0}, *sums = (lanes_t *)(next[s].slopes + first);
            for (int h = 0; h < n; ++h) {
                const lanes_t *slopes = (const lanes_t *)(history[h].slopes + first);
                const double factor = by_history[s * n + h];
                a += factor * slopes[0];
                b += factor * slopes[1];
                c += factor * slopes[2];
                d += factor * slopes[3];
            }
            sums[0] = a + FORGOTTEN - FORGOTTEN;
            sums[1] = b + FORGOTTEN - FORGOTTEN;
            sums[2] = c + FORGOTTEN - FORGOTTEN;
            sums[3] = d + FORGOTTEN - FORGOTTEN;
        }
    }
}

/* The filter's covariance, one sample on: the new states come first, and the others shift back. */
static void spread(const model_t *m, const double *by_history, double *covariance)
{
    const int n_states = m->n_states, n = m->depth * n_states;
    double (*p)[n] = (double (*)[n])covariance, with_new[n_states][n];

    memset(with_new, 0, sizeof with_new);
    for (int s = 0; s < n_states; ++s) {
        for (int h = 0; h < n; ++h) {
            add_scaled(with_new[s], p[h], by_history[s * n + h], n);
        }
    }
    for (int h = n - 1; h >= n_states; --h) {
        memcpy(&p[h][n_states], p[h - n_states], (size_t)(n - n_states) * sizeof(double));
    }
    for (int s = 0; s < n_states; ++s) {
        for (int h = n_states; h < n; ++h) {
            p[s][h] = p[h][s] = with_new[s][h - n_states];
        }
        for (int t = 0; t <= s; ++t) {
            double sum = t == s ? m->state_noise : 0;
            for (int h = 0; h < n; ++h) {
                sum += with_new[s][h] * by_history[t * n + h];
            }
            p[s][t] = p[t][s] = sum;
        }
    }
}

/* Carries on the slopes if there is a Jacobian, and the covariance if there is one. */
static void differentiate(const model_t *m, const double *phi, const double *slope, const dual_t *history,
                          dual_t *next, double *covariance, const results_t *results)
{
    const int n = m->n_regressors, n_states = m->n_states, n_history = m->depth * n_states, size = unit_size(m);
    double unit_by_x[m->n_hidden + 1][n], unit_by_own[m->n_hidden + 1][size], by_history[n_states][n_history];

    for (int j = 0; j < m->n_hidden; ++j) {
        differentiate_unit(m, phi + m->n_hidden, j, slope[j], unit_by_x[j], unit_by_own[j]);
    }
    memset(by_history, 0, sizeof by_history);
    for (int s = 0; s < n_states; ++s) {
        double by_x[n];
        for (int i = 0; i < n; ++i) {
            by_x[i] = m->weights[(m->n_hidden + i) * n_states + s];
        }
        for (int j = 0; j < m->n_hidden; ++j) {
            if (slope[j] != 0) {
                add_scaled(by_x, unit_by_x[j], m->weights[j * n_states + s], n);
            }
        }
        by_history[s][s] = 1;
        for (const term_t *t = m->terms; t < m->terms + n; ++t) {
            if (!t->is_input) {
                double *newer = &by_history[s][(t->lag - 1) * n_states + t->column];
                newer[0] += (t->gain > 0 ? t->gain : 1) * by_x[t - m->terms];
                if (t->gain > 0) {
                    newer[n_states] -= t->gain * by_x[t - m->terms];
                }
            }
        }
    }
    if (covariance) {
        spread(m, by_history[0], covariance);
    }
    propagate(m, by_history[0], history, next, results->stride);

    for (int s = 0; results->jacobian && s < n_states; ++s) {
        for (int j = 0; j < n_features(m); ++j) {
            add_slope(&next[s], results->columns[j * n_states + s], phi[j]);
        }
        for (int j = 0; j < m->n_hidden; ++j) {
            const int *columns = results->columns + n_features(m) * n_states + j * size;
            for (int i = 0; slope[j] != 0 && i < size; ++i) {
                add_slope(&next[s], columns[i], m->weights[j * n_states + s] * unit_by_own[j][i]);
            }
        }
    }
}

/* Takes the history one sample on. The next values' room is after it. Returns 0 if the model blows up. */
static int advance(const model_t *m, const double *u, dual_t *history, double *covariance, const results_t *results)
{
    const int n_states = m->n_states, n_history = m->depth * n_states;
    double phi[n_features(m)], slope[n_features(m)];
    dual_t next[n_states];
    int bounded = 1;

    memcpy(next, history + n_history, sizeof next);
    gather(m, u, history, phi + m->n_hidden);
    activate(m, phi, slope);
    for (int s = 0; s < n_states; ++s) {
        double change = 0;
        for (int j = 0; j < n_features(m); ++j) {
            change += m->weights[j * n_states + s] * phi[j];
        }
        next[s].value = history[s].value + change;
        bounded &= fabs(next[s].value) < BOUND;
        if (m->stops && s < m->n_outputs) {
            next[s].value = fmin(fmax(next[s].value, m->stops[2 * s]), m->stops[2 * s + 1]);
        }
    }
    if (results->jacobian || covariance) {
        differentiate(m, phi, slope, history, next, covariance, results);
    }
    for (int h = n_history + n_states - 1; h >= 0; --h) {
        history[h] = h < n_states ? next[h] : history[h - n_states];
    }
    return bounded;
}

/* A prediction that lies within the reading's interval has nothing to learn from it. */
static double innovation_of(const data_t *data, int64_t at, double y, double *trust)
{
    const double low = data->low[at], high = data->high[at];
    *trust = low < y && y < high ? 0 : data->trust[at];
    return (y < low ? low : y > high ? high : y) - y;
}

static void record(const model_t *m, const data_t *data, int64_t row, const dual_t *history, const results_t *results,
                   int64_t n_recorded)
{
    for (int o = 0; o < m->n_outputs; ++o) {
        const int64_t at = n_recorded * m->n_outputs + o;
        double trust;
        const double innovation = innovation_of(data, row * m->n_outputs + o, history[o].value, &trust);
        const double weight = trust * results->scale[o];
        results->errors[at] = weight * innovation;
        for (int i = 0; i < results->stride; ++i) {
            results->jacobian[at * results->stride + i] = weight * history[o].slopes[i];
        }
    }
    for (int s = 0; results->states && s < m->n_states; ++s) {
        results->states[n_recorded * m->n_states + s] = history[s].value;
    }
}

/* The filter's correction by one reading. The room after the history keeps the prediction's slopes meanwhile. */
static void correct(const model_t *m, const data_t *data, int64_t row, int o, dual_t *history, double *covariance,
                    int stride)
{
    const int n = m->depth * m->n_states;
    double trust, with_output[n], *predicted = history[n].slopes;
    const double innovation = innovation_of(data, row * m->n_outputs + o, history[o].value, &trust);

    if (trust == 0) {
        return;
    }
    memcpy(with_output, covariance + o * n, sizeof with_output);
    memcpy(predicted, history[o].slopes, (size_t)stride * sizeof *predicted);
    const double precision = 1 / (with_output[o] + 1 / (trust * trust));
    for (int h = 0; h < n; ++h) {
        const double gain = with_output[h] * precision;
        history[h].value += gain * innovation;
        add_scaled(history[h].slopes, predicted, -gain, stride);
        add_scaled(covariance + h * n, with_output, -gain, n);
    }
}

/* From the readings before this row, with the hidden states at 0. */
static void start(const model_t *m, const data_t *data, int64_t row, dual_t *history, double *covariance,
                  double *slopes, int stride)
{
    const int n = m->depth * m->n_states;
    memset(slopes, 0, (size_t)((n + m->n_states) * stride) * sizeof *slopes);
    memset(covariance, 0, (size_t)(n * n) * sizeof *covariance);
    for (int h = 0; h < n + m->n_states; ++h) {
        history[h] = (dual_t){0, slopes + h * stride};
    }
    for (int h = 0; h < n; ++h) {
        const int s = h % m->n_states, is_output = s < m->n_outputs;
        const int64_t at = (row - 1 - h / m->n_states) * m->n_outputs + s;
        history[h].value = is_output ? data->y[at] : 0;
        covariance[h * n + h] = is_output && data->trust[at] > 0 ? 1 : HIDDEN_VARIANCE;
    }
}

static enum outcome run_all(const model_t *m, const data_t *data, const results_t *results, double *slopes)
{
    const int n = m->depth * m->n_states;
    dual_t history[n + m->n_states];
    double covariance[n * n];
    int64_t n_recorded = 0;

    for (const int64_t *run = data->runs; run < data->runs + 2 * data->n_runs; run += 2) {
        start(m, data, run[0] - data->warm_up, history, covariance, slopes, results->stride);
        for (int64_t row = run[0] - data->warm_up; row < run[0] + run[1]; ++row) {
            const int filters = row < run[0] || data->goes_on;
            if (!advance(m, data->u + row * m->n_inputs, history, filters ? covariance : NULL, results)) {
                return BLOWN_UP;
            }
            if (row >= run[0]) {
                record(m, data, row, history, results, n_recorded++);
            }
            for (int o = 0; filters && o < m->n_outputs; ++o) {
                correct(m, data, row, o, history, covariance, results->stride);
            }
        }
    }
    return DONE;
}

WIDEST_REGISTERS
enum outcome predict(const model_t *m, const data_t *data, const results_t *results)
{
    char *room = malloc((size_t)((m->depth + 1) * m->n_states * results->stride) * sizeof(double) + CACHE_LINE);
    if (!room) {
        return NO_MEMORY;
    }
    const enum outcome outcome = run_all(m, data, results, (double *)(room + -(uintptr_t)room % CACHE_LINE));
    free(room);
    return outcome;
}

void low_pass(double *rows, int64_t n_rows, int n_columns, double pole)
{
    for (int64_t i = n_columns; i < n_rows * n_columns; ++i) {
        rows[i] += pole * (rows[i - n_columns] - rows[i]);
    }
}
