"""The integer reference's adaptation gain, and its test for CHANGED."""

from elmgen.model.fixed.arithmetic import LARGEST, clamped, rounded
from elmgen.model.fixed.safeguards import MovingMean
from elmgen.model.fixed.thresholds import LEAST_GAIN, ReadoutCounts, ResidualCounts


class AdaptationGain:
    """It rises with the evidence of a change, and anneals without it."""

    def __init__(self, test: ResidualCounts) -> None:
        self._test, self._peaks = test, [0, 0]
        self.reset_history()

    def reset_history(self) -> None:
        self._means = [MovingMean(self._test.window_shift) for _ in self._test.thresholds]

    def __call__(self, innovations: list[int | None], is_idle: bool) -> int:
        """In Q14. None stands for an output that tells nothing."""
        test, largest = self._test, LEAST_GAIN
        for o, (mean, innovation) in enumerate(zip(self._means, innovations, strict=True)):
            if innovation is not None:
                mean.follow(innovation)
            excess = min(abs(mean.total) - test.thresholds[o], test.thresholds[o])
            largest = max(largest, (excess >> test.shifts[o]) * test.scales[o])
        peak = self._peaks[is_idle]
        self._peaks[is_idle] = max(peak - (peak >> test.annealing_shifts[is_idle]), largest << 16)
        return (self._peaks[is_idle] >> 16) - LEAST_GAIN


class ChangeTest:
    """Sums up the condition that the weights stand for, one weight a step."""

    def __init__(self, readout: ReadoutCounts, designed: list[list[int]]) -> None:
        self._readout, self._designed = readout, [column.copy() for column in designed]
        self._at, self._sums, self.changed = 0, [0] * len(readout.raises), False

    def follow(self, columns: list[list[int]]) -> None:
        readout, (j, o) = self._readout, divmod(self._at, len(columns))
        learned = clamped(rounded(columns[o][j] - self._designed[o][j], readout.shift), LARGEST)
        row = readout.projection[self._at]
        self._sums = [total + learned * entry for total, entry in zip(self._sums, row, strict=True)]
        self._at = (self._at + 1) % len(readout.projection)
        if not self._at:
            limits = readout.clears if self.changed else readout.raises
            self.changed = any(abs(total) > limit for total, limit in zip(self._sums, limits, strict=True))
            self._sums = [0] * len(limits)
