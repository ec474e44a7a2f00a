"""A short soak of the DC motor. `python -m benchmarks.soak` is the full one."""

import pytest

import elmgen
from benchmarks.soak.__main__ import soak
from benchmarks.soak.rig import Rig
from benchmarks.soak.trials import idling
from tests.needs import need_tool


@pytest.fixture(scope="module")
def design():
    return elmgen.design("dc-motor", learner="filtered", effort=0.2)


def test_every_promise_holds_on_the_plant_as_designed_and_on_a_changed_one(design):
    need_tool("gcc")
    designs = [design, design.replace(number="fixed")]
    tables = soak(designs, "dc-motor", steps=200_000, idle=30_000, legs=2)
    assert len(tables) == 2
    for title, table in tables.items():
        results = [result for found in table for result in found]
        assert len(results) > 25
        assert [result for result in results if result.missed] == [], title


def test_the_soak_finds_what_noise_at_rest_does_without_safeguards(design):
    rig = Rig(elmgen.load_plant("dc-motor"), n_legs=1)
    bare = design.replace(guards=None, learner=design.learner.replace(residual_test=None))
    assert next(idling(bare, rig, steps=100_000)).missed
