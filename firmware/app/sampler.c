#include "sampler.h"

#include "config.h"
#include "control.h"
#include "frames.h"
#include "identifier.h"
#include "motor.h"
#include "protocol.h"

enum { EXCITATION, CONTROLLER };

/* A row of the log: the drive from this sample on, then the readings. */
#define N_COLUMNS (1u + RIG_N_SENSORS)
#define RESULT_BYTES (PREDICTION_BYTES + 2u * sizeof(uint16_t))
#define SAMPLE_BYTES (HEADER_BYTES + sizeof(uint32_t) + N_COLUMNS * sizeof(float) + RESULT_BYTES)

static uint8_t driver;
static uint16_t taken;
static float row[N_COLUMNS];

/* A pseudo-random multi-level signal: levels from low to high, each held for a random time. */
static struct {
    uint32_t random;
    float low;
    float high;
    uint16_t shortest;
    uint16_t longest;
    uint16_t left;
    float level;
} excitation;

static uint16_t next_random(void)
{
    uint32_t x = excitation.random; /* Marsaglia's xorshift */
    x ^= x << 13;
    x ^= x >> 17;
    x ^= x << 5;
    excitation.random = x;
    return (uint16_t)(x >> 16);
}

static float next_excitation(void)
{
    if (excitation.left == 0u) {
        const uint32_t choices = (uint32_t)(excitation.longest - excitation.shortest) + 1u;
        excitation.left = (uint16_t)(excitation.shortest + (next_random() * choices >> 16));
        const float share = (float)next_random() * (1.0f / 65535.0f);
        excitation.level = excitation.low + share * (excitation.high - excitation.low);
    }
    --excitation.left;
    return excitation.level;
}

bool sampler_start(const uint8_t *plan, size_t length)
{
    if (length != 17u) {
        return false;
    }
    plan = GET(GET(plan, driver), excitation.random);
    plan = GET(GET(plan, excitation.low), excitation.high);
    (void)GET(GET(plan, excitation.shortest), excitation.longest);
    excitation.left = 0u;
    taken = 0u;
    memset(row, 0, sizeof row);
    if (driver == CONTROLLER) {
        return HAS_CONTROLLER;
    }
    return driver == EXCITATION && excitation.random != 0u && excitation.shortest > 0u &&
           excitation.shortest <= excitation.longest;
}

uint16_t sampler_count(void)
{
    return taken;
}

/* Steps the model while `row` is still the last sample's. Writes the prediction, the flags and the
 * step's microseconds. */
static void learn(bool history_is_broken, const float *readings, uint8_t *result)
{
#if HAS_DESIGN
    static const uint8_t columns[MODEL_N_INPUTS + MODEL_N_OUTPUTS] = RIG_MODEL_COLUMNS;
    model_real_t sample[MODEL_N_INPUTS + MODEL_N_OUTPUTS];
    model_real_t prediction[MODEL_N_OUTPUTS];
    for (int i = 0; i < MODEL_N_INPUTS + MODEL_N_OUTPUTS; ++i) {
        sample[i] = (model_real_t)(i < MODEL_N_INPUTS ? row[columns[i]] : readings[columns[i] - 1u]);
    }
    if (history_is_broken) {
        model_reset_history(&identifier);
    }

    const rig_time_t before = rig_now();
    const uint16_t flags = model_step(&identifier, sample, &sample[MODEL_N_INPUTS], prediction);
    const rig_time_t after = rig_now();

    const uint32_t us = (uint32_t)(uint16_t)(after.ticks - before.ticks) * RIG_TICK_US + after.us - before.us;
    const uint16_t step_us = us < UINT16_MAX ? (uint16_t)us : UINT16_MAX;
    (void)PUT(PUT(PUT(result, prediction), flags), step_us);
#else
    (void)history_is_broken;
    (void)readings;
    memset(result, 0, RESULT_BYTES);
#endif
}

static float ask_controller(uint32_t index, const float *readings)
{
    const control_tick_t tick = {
        .index = index,
        .period = RIG_PERIOD,
        .limit = RIG_LIMIT_STEPS * RIG_VOLTS_PER_STEP,
        .readings = readings,
#if HAS_DESIGN
        .model = &identifier,
#endif
    };
#if HAS_CONTROLLER
    return control(&tick);
#else
    (void)tick;
    return 0.0f;
#endif
}

void sampler_take(uint32_t index, bool after_overrun, const float *readings)
{
    uint8_t message[SAMPLE_BYTES + FRAME_CRC_BYTES];

    /* The excitation does not wait for the step, so the plant is the same with any design or none. */
    float drive = driver == EXCITATION ? rig_drive(next_excitation()) : 0.0f;
    learn(index == 0u || after_overrun, readings, &message[SAMPLE_BYTES - RESULT_BYTES]);
    if (driver == CONTROLLER) {
        drive = rig_drive(ask_controller(index, readings));
    }
    row[0] = drive;
    memcpy(&row[1], readings, RIG_N_SENSORS * sizeof(float));

    /* Sampling never waits for the line. The host sees a dropped sample by the gap in the count. */
    (void)PUT(PUT(put_header(message, SAMPLE, taken++), index), row);
    const size_t room = board_write_room();
    if (room >= FRAME_BYTES(SAMPLE_BYTES) || room == BOARD_BUFFER_BYTES - 1u) {
        frame_send(message, SAMPLE_BYTES);
    }
}
