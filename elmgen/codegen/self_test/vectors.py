"""What the reference answers to a script, and how far rounding alone may take the C from that."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from elmgen.arrays import Array, Flags
from elmgen.codegen.self_test.script import Event, Script, play, write_script
from elmgen.errors import CheckError
from elmgen.model.design import Design
from elmgen.model.parts import Signal
from elmgen.model.reference import Reference
from elmgen.model.scaling import Scaling

EXAGGERATION = 8
"""How many times the C's rounding errors those of a rough reference are."""
FLOAT64_ROUNDING = 1e-13
"""Far more than its last bit: the C's exponential and quadrature are good to less."""
N_ROUGH_RUNS = 16
N_SCRIPTS = 10


class Answers(NamedTuple):
    """Each has a column an output."""

    prediction: Array
    weight: Array
    forecast: Array


class Vectors(NamedTuple):
    script: Script
    flags: Flags
    expected: Answers
    tolerances: Answers | None
    """One for each output. Integers have none."""


def vectors_of(design: Design) -> Vectors:
    rng = np.random.default_rng(0)
    if design.number == "fixed":
        return _in_counts(design, write_script(design, rng))
    for _ in range(N_SCRIPTS):
        script = write_script(design, rng)
        flags, expected = _run(Reference(design), script)
        rough = [_run(_RoughReference(design, rng), script) for _ in range(N_ROUGH_RUNS)]
        # Or some value lies on a safeguard's threshold, and the C might decide either way.
        if all(np.array_equal(flags, other) for other, _ in rough):
            strayed = zip(expected, *(answers for _, answers in rough), strict=True)
            tolerances = (np.abs(np.array(others) - exact).max(axis=(0, 1)) for exact, *others in strayed)
            return Vectors(script, flags, expected, Answers(*tolerances))
    raise CheckError(
        f"rounding alone changes the flags of {design.name}, so no self-test can judge its C. "
        "Use `--number float64`, or design it with a lower gain."
    )


def _run(model: Reference, script: Script) -> tuple[Flags, Answers]:
    predictions, flags = zip(*(play(model, sample) for sample in script.samples), strict=True)
    answers = Answers(np.array(predictions), model.law.weights, model.forecast(script.plan))
    return np.array(flags, np.uint16), answers


def _in_counts(design: Design, script: Script) -> Vectors:
    from elmgen.model.fixed.arithmetic import MISSING
    from elmgen.model.fixed.in_units import counts_of
    from elmgen.model.fixed.reference import IntegerReference
    from elmgen.model.fixed.scales import Channel, Scales

    model, scales = IntegerReference(design), Scales(design)

    def counts(values: Array, channels: list[Channel]) -> Array:
        return np.asarray(counts_of(values, channels), int)

    samples = [
        s._replace(u=counts(s.u, scales.inputs), y=counts(s.y, scales.outputs)) for s in script.samples
    ]
    plan, steps = np.array([counts(row, scales.inputs) for row in script.plan]), []
    for event, held, reading in samples:
        u, y = held.tolist(), reading.tolist()
        if event is Event.FRESH_START:
            model.reset_history()
        elif event in (Event.BAD_READING, Event.BAD_INPUT):
            (y if event is Event.BAD_READING else u)[-1] = MISSING
        model.learning = event is not Event.FROZEN
        steps.append(model.step(u, y))
    predictions, flags = map(np.array, zip(*steps, strict=True))
    expected = Answers(predictions, np.array(model.law.columns).T, np.array(model.forecast(plan.tolist())))
    return Vectors(Script(samples, plan), flags.astype(np.uint16), expected, None)


class _RoughScaling(Scaling):
    def __init__(self, signals: Sequence[Signal], errors: Callable[[Array], Array]) -> None:
        super().__init__(signals)
        self._errors, self._size = errors, 1 + np.abs(self.center) / self.half_range

    def scale(self, values: Array) -> Array:
        return super().scale(values) + self._errors(self._size)

    def unscale(self, scaled: Array) -> Array:
        return super().unscale(scaled + self._errors(self._size))


class _RoughReference(Reference):
    """Makes random errors wherever the C rounds: in samples, features and all that the learner keeps."""

    def __init__(self, design: Design, rng: Generator) -> None:
        super().__init__(design)
        self._rng = rng
        self._rounding = FLOAT64_ROUNDING if design.number == "float64" else np.finfo(np.float32).eps / 2
        self._inputs = _RoughScaling(design.inputs, self._errors)
        self._outputs = _RoughScaling(design.outputs, self._errors)

    def _features(self, inputs: Array, outputs: Array) -> Array:
        for kept in vars(self.law).values():
            if isinstance(kept, np.ndarray):
                kept += self._errors(kept)
        phi = super()._features(inputs, outputs)
        sizes = np.abs(phi)
        sizes[: self.design.n_hidden] += np.linalg.norm(self.design.hidden.weights, axis=1)
        return phi + self._errors(sizes)

    def _errors(self, sizes: Array) -> Array:
        return np.asarray(EXAGGERATION * self._rounding * sizes * self._rng.standard_normal(sizes.shape))
