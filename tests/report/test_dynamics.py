"""The report's experiments, on designs that are known linear plants."""

import numpy as np
import pytest
from scipy import signal

from elmgen.model.parts import SigmoidLayer, Signal, Term
from elmgen.model.replay import step_inputs
from elmgen.native.kernel import Kernel
from elmgen.report.dynamics import Dynamics, spectra
from elmgen.report.responses import Probe, figures, growth
from tests.designs import DT, make_design, make_record

U, Y = Signal("u1", -2.0, 2.0, "V"), Signal("y1", -100.0, 100.0, "rpm")
RNG = np.random.default_rng(0)
LEVELS = np.repeat(RNG.uniform(-1, 1, 30), 20)
PLANTS = {
    "lag": ([0, 4], [1, -0.9]),
    "dead time and a negative gain": ([0, 0, 0, 0, -4], [1, -0.9]),
    "resonance": ([0, 1, 1], [1, -1.75, 0.85]),
    "direct term": ([10, 5], [1, -0.5]),
}


def design_of(b, a, integrates=False, wrap=None):
    """A(q) y = B(q) u. If it integrates, that is the equation of y's change."""
    terms = [Term("y1", lag, 1.0 if integrates else None) for lag in range(1, len(a))]
    terms += [Term("u1", lag) for lag in np.flatnonzero(b).tolist()]
    weights = np.r_[-np.array(a[1:]), np.compress(b, b) * U.half_range / Y.half_range, 0][:, None]
    weights[0] -= not integrates
    layer = SigmoidLayer(np.zeros((0, len(terms))), np.zeros(0))
    output = Signal(Y.name, Y.low, Y.high, Y.unit, wrap)
    design = make_design("lyapunov", n_hidden=0, guards=False, cold=True)
    return design.replace(
        inputs=(U,), outputs=(output,), regressor=tuple(terms), hidden=layer, weights=weights
    )


def probe_of(design, u, y):
    return Probe(Kernel(design), [(step_inputs(design, u.reshape(len(u), -1)), y.reshape(len(y), -1))])


def assert_is_the_plant(probe, b, a):
    hertz, gains = probe.frequency_response(0, 0.5)
    np.testing.assert_allclose(gains[:-99, 0], signal.freqz(b, a, hertz, fs=1 / DT)[1][:-99], rtol=0.02)
    assert hertz[-1] == pytest.approx(0.5 / DT)


@pytest.mark.parametrize(("b", "a"), PLANTS.values(), ids=PLANTS)
def test_steps_and_frequency_responses_are_the_plant_s(b, a):
    probe = probe_of(design_of(b, a), LEVELS, signal.lfilter(b, a, LEVELS))
    rest, response = probe.small_step(0, 0.85)
    np.testing.assert_allclose(response[:, 0], signal.lfilter(b, a, np.ones(len(response))), atol=0.02)
    assert rest[0] == pytest.approx(probe.point(0, 0.85)[0] * sum(b) / sum(a), rel=0.02)
    assert_is_the_plant(probe, b, a)


def test_the_table_has_a_lag_s_textbook_figures():
    tau, (b, a) = -DT / np.log(0.9), PLANTS["lag"]
    dynamics = Dynamics(probe_of(design_of(b, a), LEVELS, signal.lfilter(b, a, LEVELS)))
    for _, _, gain, rise, settling, overshoot, bandwidth in dynamics.table()[1]:
        assert (gain, overshoot) == ("40 rpm per V", "0%")
        found = [float(cell.split()[0]) for cell in (rise, settling, bandwidth)]
        assert found == pytest.approx([tau, 3 * tau, 1 / (2 * np.pi * tau)], rel=0.03)


def test_overshoot_and_a_response_that_never_settles():
    t = np.arange(2000) * DT
    ringing = signal.step(([1], [1, 1, 1]), T=t)[1]
    assert figures(ringing, DT).overshoot == pytest.approx(np.exp(-np.pi / np.sqrt(3)), rel=0.01)
    assert np.isnan(figures(t, DT)).all()


@pytest.mark.parametrize("wrap", [None, (-30.0, 30.0)])
def test_a_position_has_the_gain_of_its_speed_and_its_own_bode_plot(wrap):
    b, a = [0, 0.1], [1, -0.8]
    y = np.cumsum(signal.lfilter(b, a, LEVELS))
    probe = probe_of(design_of(b, a, True, wrap), LEVELS, (y + 30) % 60 - 30 if wrap else y)
    assert figures(probe.small_step(0, 0.85)[1][:, 0], DT).gain == pytest.approx(0.5 / DT, rel=0.01)
    assert_is_the_plant(probe, b, np.polymul(a, [1, -1]))


def test_an_unstable_plant_is_shown_by_its_linearisation():
    b, a = [0, 2], [1, -1.05]
    y = signal.lfilter([0, 2], [1, -0.85], LEVELS) + 0.01 * np.random.default_rng(1).standard_normal(
        len(LEVELS)
    )
    probe = probe_of(design_of(b, a), LEVELS - 0.1 * y, y)
    assert growth(probe.linear) == pytest.approx(1.05)
    response = probe.step(np.zeros(1), np.ones(1))[:, 0]
    np.testing.assert_allclose(response, signal.lfilter(b, a, np.ones(len(response))), rtol=1e-5)
    assert_is_the_plant(probe, b, a)
    steps, bode = Dynamics(probe).sections()
    assert "doubles in 0.142 s" in steps.key
    assert bode.title == "Bode plot"


def test_each_of_many_outputs_is_drawn_with_its_strongest_input_and_hidden_states_are_not():
    design = make_design(n_inputs=3, n_outputs=2, n_hidden=0, hidden_states=2)
    weights = design.weights.copy()
    weights[-2, 0] = weights[-4, 1] = 0.05  # from u3 to y1, and from u1 to y2
    design, record = design.replace(weights=weights), make_record(design, 400)
    dynamics = Dynamics(Probe(Kernel(design), [(record.u, record.y)]))
    assert [plot.get_ylabel() for plot in dynamics.bode().axes[::2]] == ["y1 / u3 [dB]", "y2 / u1 [dB]"]
    assert len(dynamics.table()[1]) == 6


def test_an_oscillator_s_spectrum_peaks_at_its_frequency():
    design = design_of([], [1, -2 * np.cos(0.5), 1]).replace(inputs=())
    y = 50 * np.sin(0.5 * np.arange(1000))[:, None]
    (plot,) = spectra(Probe(Kernel(design), [(y[:, :0], y)])).figure.axes
    peaks = [hertz[decibels.argmax()] for hertz, decibels in (line.get_data() for line in plot.lines)]
    assert peaks == pytest.approx([0.5 / (2 * np.pi * DT)] * 2, rel=0.03)
