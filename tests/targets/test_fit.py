import re

import pytest
from elftools.elf.elffile import ELFFile

from elmgen.errors import CheckError
from elmgen.targets.boards import load_board
from elmgen.targets.build import build
from elmgen.targets.firmware import Firmware, firmware_for
from elmgen.targets.fit import RIG_MODE, build_to_fit, estimate, estimated_shortfall, shortfall
from hil.bench import NUCLEO_RIG, UNO_RIG, speed_design
from tests.designs import make_design
from tests.needs import ROOT, need_tool


@pytest.fixture
def measured(tmp_path_factory):
    def footprint(firmware):
        need_tool(firmware.board.compiler)
        return build(firmware, tmp_path_factory.mktemp("build")).footprint

    return footprint


@pytest.mark.parametrize("learner", ["oselm", "kalman"])
def test_a_design_that_is_too_large_is_refused_with_the_size_that_fits(tmp_path, measured, learner):
    need_tool("avr-gcc")
    uno = load_board("uno")
    with pytest.raises(CheckError, match=r"needs [\d,]+ bytes of RAM .*uno has 2,048") as refusal:
        build_to_fit(Firmware(uno, make_design(learner, n_hidden=28)), tmp_path)
    most = int(re.search(r"--hidden (\d+)", str(refusal.value))[1])
    fits, too_large = (
        measured(Firmware(uno, make_design(learner, n_hidden=n))).ram for n in (most, most + 1)
    )
    assert fits <= 2048 < too_large


def test_flash_counts_too():
    need_tool("avr-gcc")
    design = make_design("lyapunov", n_hidden=100, lags=32)
    for check in (shortfall, estimated_shortfall):
        assert "bytes of flash, and uno has 32,256" in check(design, "uno")
        assert check(make_design("lyapunov"), "uno") is None


def test_a_hopeless_design_is_refused_without_a_compiler(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(CheckError, match="No number of hidden units"):
        build_to_fit(Firmware(load_board("uno"), make_design("oselm", n_hidden=200, lags=40)), tmp_path)


@pytest.mark.parametrize(
    "design",
    [
        make_design("lyapunov", 2, 3, 20, lags=3),
        make_design("filtered", 1, 2, 12, lags=2),
        make_design("oselm"),
        make_design("oselm", sensor="both"),
        make_design("kalman", small=True, lags=3),
        make_design("kalman", 1, 2, 3),
    ],
    ids=str,
)
def test_the_estimate_of_an_unos_ram_is_close(measured, design):
    firmware = Firmware(load_board("uno"), design)
    assert estimate(firmware).ram == pytest.approx(measured(firmware).ram, rel=0.1)


def test_firmware_holds_no_call_that_it_does_not_use(tmp_path):
    need_tool("avr-gcc")
    with build(Firmware(load_board("uno"), make_design("kalman")), tmp_path).program.open("rb") as file:
        names = " ".join(
            symbol.name for symbol in ELFFile(file).get_section_by_name(".symtab").iter_symbols()
        )
    assert "model_step" in names
    assert not re.search(r"model_(forecast|spread|band|jacobians|condition\b|save|restore)", names)


@pytest.mark.parametrize("rig", [UNO_RIG, NUCLEO_RIG])
def test_the_room_left_for_rig_mode_is_enough(measured, rig):
    firmware = firmware_for(speed_design(), None, rig, ROOT / "examples" / "pi_speed_loop" / "pi.c")
    whole, plain = measured(firmware), measured(Firmware(firmware.board, firmware.design))
    assert whole.flash - plain.flash <= RIG_MODE.flash
    assert whole.ram - plain.ram <= RIG_MODE.ram
