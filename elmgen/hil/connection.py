"""A link to the right firmware, on a port or in an emulator."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from elmgen.errors import InputError, ToolError
from elmgen.hil.link import Link, NoGreetingError, OtherVersionError
from elmgen.targets.boards import Board
from elmgen.targets.emulator import emulating, emulation_of
from elmgen.targets.firmware import Firmware, Identity
from elmgen.targets.fit import build_to_fit
from elmgen.targets.packages import SKETCH_BOARD
from elmgen.targets.ports import find_port, open_port
from elmgen.targets.simavr import Load

EMULATOR_PATIENCE = 60.0
"""An emulator that dies closes its socket, so silence only means a busy computer."""


def is_emulated(board: Board, port: str | None, emulate: bool) -> bool:
    """`host` can never be plugged in, so it needs no --emulate."""
    return emulate or (board.is_host and not port)


@contextmanager
def connect(
    firmware: Firmware, port: str | None = None, emulate: bool = False, loads: Sequence[Load] = ()
) -> Iterator[Link]:
    """With neither a port nor `emulate`, the board is found by its USB id."""
    board = firmware.board
    if port and emulate:
        raise InputError("give --port for a board or --emulate for an emulator, not both.")
    emulate = is_emulated(board, port, emulate)
    if loads and not (emulate and firmware.rig):
        raise InputError("--load changes an emulated motor. Add --emulate and --rig, or leave it out.")

    with ExitStack() as stack:
        if emulate:
            emulation_of(board, firmware.rig)
            image = build_to_fit(firmware, Path(stack.enter_context(tempfile.TemporaryDirectory())))
            port = stack.enter_context(emulating(image, firmware.rig, loads))
        port = port or find_port(board)
        line = stack.enter_context(open_port(port, board))
        try:
            link = Link(line, EMULATOR_PATIENCE) if emulate else Link(line)
        except NoGreetingError as error:
            if emulate:
                raise ToolError(f"the emulated {board.name} did not start: {error}.") from error
            when = "again" if isinstance(error, OtherVersionError) else "first"
            raise InputError(f"on {port}, {error}. {_flash_it(firmware, port, when)}") from error
        if difference := _difference(firmware.identity, link.greeting.identity):
            raise InputError(f"the firmware on {port} has {difference}. {_flash_it(firmware, port)}")
        yield link


def _difference(wanted: Identity, found: Identity) -> str | None:
    """Parts that the run does not use may be anything."""
    for part, needed, present in zip(("design", "rig", "controller"), wanted, found, strict=True):
        if needed and needed != present:
            return f"another {part} ({present:08x}, not {needed:08x})" if present else f"no {part}"
    return None


def _flash_it(firmware: Firmware, port: str, when: str = "first") -> str:
    if firmware.board.folders[0] == SKETCH_BOARD.resolve():
        return (
            f"Upload the Hil sketch of `elmgen emit DESIGN --package arduino` {when}, "
            "or name with --board a board that elmgen flashed."
        )
    words = ["elmgen flash", *(["DESIGN"] if firmware.design else [])]
    words += [f"--rig {firmware.rig.path}" if firmware.rig else f"--board {firmware.board.name}"]
    words += [f"--controller {firmware.controller}"] if firmware.controller else []
    return f"Flash it {when}: {' '.join(words)} --port {port}"
