"""A Cortex-M core in unicorn, which says what ran. `timing` says how long that takes."""

from functools import cache
from itertools import pairwise
from typing import Any, cast

from capstone import CS_ARCH_ARM, CS_MODE_MCLASS, CS_MODE_THUMB, Cs
from unicorn import UC_ARCH_ARM, UC_HOOK_BLOCK, UC_MODE_THUMB, arm_const
from unicorn.unicorn import Uc, UcError

from elmgen.errors import CheckError
from elmgen.targets.cycles.core import Core
from elmgen.targets.cycles.image import Image
from elmgen.targets.cycles.timing import TIMINGS, Exit, Instruction, Pipeline

_MEMORY = 1 << 24
_RETURN = 0x100
"""Below the image. Emulation stops here."""
_ARGUMENTS = [getattr(arm_const, f"UC_ARM_REG_R{i}") for i in range(4)]

Block = tuple[int, int]
"""The address and size of instructions that run in a row."""


class CortexM(Core):
    exact = False
    stack_top, stack_size = _MEMORY, 1 << 17

    def __init__(self, image: Image, cpu: str) -> None:
        super().__init__(image)
        self._timing = TIMINGS[cpu]
        # With UC_MODE_MCLASS, unicorn would ignore the model, and an M0 would accept an M4's instructions.
        self._unicorn = cast(Any, Uc)(UC_ARCH_ARM, UC_MODE_THUMB)
        model = cpu.removesuffix("f").upper().replace("-", "_")
        self._unicorn.ctl_set_cpu_model(getattr(arm_const, f"UC_CPU_ARM_{model}"))
        self._unicorn.mem_map(0, _MEMORY)
        for section in image.sections:
            self.write(section.address, section.content)
        # On a page of its own: unicorn translates code anew after each write near it.
        self.free = max(section.address + len(section.content) for section in image.sections) + 4096
        self._disassembler = Cs(CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_MCLASS)
        self._cost = cache(self._block_cost)

    def read(self, address: int, size: int) -> bytes:
        return bytes(self._unicorn.mem_read(address, size))

    def write(self, address: int, content: bytes) -> None:
        self._unicorn.mem_write(address, content)

    def call(self, function: str, *arguments: int) -> int:
        for register, argument in zip(_ARGUMENTS, arguments, strict=False):
            self._unicorn.reg_write(register, argument)
        stacked = b"".join(argument.to_bytes(4, "little") for argument in arguments[len(_ARGUMENTS) :])
        stack = (self.stack_top - len(stacked)) & ~7
        self._unicorn.mem_write(stack, stacked)
        self._unicorn.reg_write(arm_const.UC_ARM_REG_SP, stack)
        self._unicorn.reg_write(arm_const.UC_ARM_REG_LR, _RETURN | 1)
        try:
            self._unicorn.emu_start(self.image.addresses[function], _RETURN)
        except UcError as error:
            raise CheckError(f"{function} crashed on the emulated core: {error}") from error
        return int(self._unicorn.reg_read(_ARGUMENTS[0]))

    def trace(self, function: str, *arguments: int) -> tuple[int, list[Block]]:
        blocks: list[Block] = []
        hook = self._unicorn.hook_add(UC_HOOK_BLOCK, lambda _, at, size, __: blocks.append((at, size)))
        self._unicorn.ctl_remove_cache(0, self.free)  # code that is already translated would skip the hook
        try:
            return self.call(function, *arguments), blocks
        finally:
            self._unicorn.hook_del(hook)

    def instructions(self, block: Block) -> list[Instruction]:
        listing = self._disassembler.disasm_lite(self.read(*block), block[0])
        return [Instruction(mnemonic, operands, size) for _, size, mnemonic, operands in listing]

    def _count(self, function: str, *arguments: int) -> tuple[int, int, int]:
        result, blocks = self.trace(function, *arguments)
        instructions, cycles, pipeline = 0, 0, Pipeline()
        for block, (following, _) in pairwise([*blocks, (_RETURN, 0)]):
            length, spent, pipeline = self._cost(block, following, pipeline)
            instructions += length
            cycles += spent
        return result, instructions, cycles

    def _block_cost(self, block: Block, following: int, pipeline: Pipeline) -> tuple[int, int, Pipeline]:
        instructions = self.instructions(block)
        wide = self.read(following + 1, 1)[0] >= 0xE8
        leaving = Exit(taken=following != sum(block), to_split_instruction=wide and following % 4 == 2)
        return len(instructions), *self._timing(instructions, leaving, pipeline)
