"""The sensors behind a data set, as the user describes them or as their readings betray them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec
import numpy as np

from elmgen.arrays import Array
from elmgen.censored.rails import Pilot, Rail, note, piles, validated, with_rails
from elmgen.data.record import Dataset, Record
from elmgen.errors import CheckError, InputError
from elmgen.identify.limits import Signals, by_output, choose_limits
from elmgen.identify.options import Options
from elmgen.identify.statistics import noise_level
from elmgen.model.checks import check_sensor
from elmgen.model.design import Design
from elmgen.model.parts import Sensor
from elmgen.model.replay import step_inputs
from elmgen.model.scaling import Scaling
from elmgen.model.sensors import Sensors
from elmgen.model.trapezoids import cores
from elmgen.native.kernel import Kernel

LEAST_NOISE = 1e-5
FURTHEST_GUESS = 4.0
"""Past a rail, in half ranges of the readings."""

Description = tuple[Sensor, ...]


def understood(dataset: Dataset, options: Options, pilot: Pilot) -> tuple[Dataset, Description | None]:
    """The data with each reading's margins, and with an estimate in place of each clipped one."""
    outputs = choose_limits(dataset, options)[1]
    described = _described(dataset, options, outputs)
    seen = list(piles(dataset, skipped=by_output(dataset, options.saturation, "--saturation").keys()))

    def read_with(rails: Sequence[Rail]) -> Dataset:
        return _as_read(dataset, outputs, with_rails(described, rails))

    believed: list[Rail] = []
    guide = None
    if seen:
        with suppress(CheckError):  # a quick search may find nothing stable where the real one does
            believed, guide = validated(seen, read_with, pilot, outputs)
    sensors = with_rails(described, believed)
    remarks = [note(dataset, rail, rail in believed) for rail in seen]
    dataset = replace(dataset, notes=(*dataset.notes, *remarks))
    is_exact = not any(sensor.step or (sensor.low, sensor.high) != (None, None) for sensor in sensors)
    if is_exact and dataset.records[0].margins is None:
        return dataset, None
    dataset = _as_read(dataset, outputs, sensors)
    if any(record.margins is not None and np.isinf(record.margins).any() for record in dataset.records):
        guide = (guide or pilot(dataset, dataset).design).replace(sensors=sensors)
        dataset = replace(dataset, records=tuple(_completed(record, guide) for record in dataset.records))
    return dataset, sensors


def with_noise(sensors: Description, outputs: Signals, scaled: Array) -> Description:
    """With these standard deviations, to three digits."""
    noises = np.maximum(scaled, LEAST_NOISE) * Scaling(outputs).half_range
    pairs = zip(sensors, noises, strict=True)
    return tuple(msgspec.structs.replace(sensor, noise=float(f"{noise:.3g}")) for sensor, noise in pairs)


def noise_behind(errors: Array, sensors: Description, outputs: Signals) -> Array:
    """What is left of these scaled RMS errors against the readings, without the sensors' rounding."""
    steps = np.array([sensor.step for sensor in sensors]) / Scaling(outputs).half_range
    return np.asarray(np.sqrt(np.maximum(errors**2 - steps**2 / 12, (steps / 8) ** 2)))


def _described(dataset: Dataset, options: Options, outputs: Signals) -> Description:
    rails = by_output(dataset, options.saturation, "--saturation")
    steps = by_output(dataset, options.resolution, "--resolution")

    def sensor(o: int) -> Sensor:
        low, high = rails.get(o, (None, None))
        low = None if low is None or low == -np.inf else float(low)
        high = None if high is None or high == np.inf else float(high)
        found = Sensor(outputs[o].half_range, low, high, float(steps.get(o, 0.0)))
        check_sensor(found, outputs[o])
        return found

    sensors = tuple(map(sensor, range(len(outputs))))
    y = np.concatenate([record.y for record in dataset.records])
    clipped = np.isinf(Sensors(sensors, outputs).trapezoids(y)).any(axis=-1)
    for o in np.flatnonzero(clipped.all(axis=0)):
        raise InputError(
            f"every reading of {outputs[o].name} is on or past a rail: they go from {y[:, o].min():g} to "
            f"{y[:, o].max():g}. Give --saturation in the same unit."
        )
    jitter = noise_level(*(Scaling(outputs).scale(record.readings) for record in dataset.records))
    return with_noise(sensors, outputs, noise_behind(jitter, sensors, outputs))


def _as_read(dataset: Dataset, outputs: Signals, description: Description) -> Dataset:
    """A simulated plant's true outputs are known, so it needs no margins. The bench clips its readings."""
    sensors = Sensors(description, outputs)

    def read(record: Record) -> Record:
        if record.truth is not None:
            return replace(record, y=sensors.round(record.y))
        trapezoids = sensors.trapezoids(record.y) + (0.0 if record.margins is None else record.margins)
        y = np.where(np.isinf(trapezoids).any(axis=-1), record.y, cores(trapezoids))
        y = np.clip(y, trapezoids[..., 1], trapezoids[..., 2])
        return replace(record, y=y, margins=trapezoids - y[..., None])

    return replace(dataset, records=tuple(map(read, dataset.records)))


def _completed(record: Record, guide: Design) -> Record:
    """The limits, the hidden units' places and the learners' settings all depend on where the plant went."""
    assert record.margins is not None
    trapezoids, model = record.y[..., None] + record.margins, Kernel(guide)
    model.set_learning(False)
    predictions = model.run_fuzzy(step_inputs(guide, record.u), trapezoids).predictions
    reach = FURTHEST_GUESS * Scaling(guide.outputs).half_range
    guesses = np.clip(predictions, record.y - reach, record.y + reach).clip(
        trapezoids[..., 1], trapezoids[..., 2]
    )
    y = np.where(np.isinf(trapezoids).any(axis=-1), guesses, record.y)
    return replace(record, y=y, margins=trapezoids - y[..., None])
