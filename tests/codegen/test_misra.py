"""cppcheck and its MISRA C:2012 add-on find nothing that docs/misra.md does not explain."""

import re
import subprocess
from collections import defaultdict

import pytest

from elmgen.codegen.render import render
from elmgen.codegen.tuning import Tuning
from tests.codegen.kinds import KINDS
from tests.designs import make_design
from tests.fixed.shapes import SHAPES
from tests.needs import ROOT, need_tool

MANUAL = (ROOT / "docs" / "misra.md").read_text()
DEVIATIONS = set(re.findall(r"^\| (\d+\.\d+) \|", MANUAL, re.MULTILINE))
# cppcheck reads no system header, so it is told what stdint.h would tell it.
OPTIONS = "--quiet --std=c99 --enable=style --addon=misra.json -DUINT32_C(x)=x##UL -DUINT64_C(x)=x##ULL"
# A size may be 1, and one formula serves every design.
OPTIONS += " --suppress=moduloofone"
# Of equal messages on a line cppcheck shows only the first, so each rule needs a text of its own.
ADD_ON = {
    "misra.json": '{"script": "misra", "args": ["--rule-texts=rules.txt"]}',
    "rules.txt": "Appendix A Summary of guidelines\n"
    + "".join(f"Rule {a}.{b}\nNumber {a}.{b}\n" for a in range(1, 23) for b in range(1, 22)),
}
# It sees neither what the tuned kernels' assembly reads, nor that their blocks have a constant length.
EXCUSED = " ".join(
    f"--suppress={name}" for name in ("unusedStructMember", "knownConditionTrueFalse", "uninitvar")
)
GCC = f"-D__GNUC__=12 -D__OPTIMIZE__ {EXCUSED}"
BUILDS = {
    "--platform=unix32": ["delayed", "unforced", "clipped", "coupled", "shaft", "full", "motor", "plain"],
    f"--platform=arm32-wchar_t4 {GCC} -D__arm__ -D__thumb__ -D__ARM_FP=4": ["kahan", "axis"],
    f"--platform=arm32-wchar_t4 {GCC} -D__thumb__ -D__thumb2__ -D__ARM_FEATURE_SIMD32": ["motor", "axis"],
    f"--platform=avr8 {GCC} -D__OPTIMIZE_SIZE__ -D__AVR__ -D__AVR_HAVE_MUL__ -D__AVR_HAVE_LPMX__": [
        "map",
        "motor",
    ],
}
COUPLED = make_design("lyapunov", 1, 2, 3, coupled=True, guards=False, name="coupled")
DESIGNS = {design.name: design for design in [*SHAPES, *KINDS, COUPLED]}


def findings(folder, files, build):
    """Where each rule, or each of cppcheck's own warnings, is reported."""
    for name, text in (files | ADD_ON).items():
        (folder / name).write_text(text)
    sources = [name for name in files if name.endswith(".c")]
    command = [
        need_tool("cppcheck"),
        *f"{OPTIONS} {build}".split(),
        "--template={id} {file}:{line}",
        *sources,
    ]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    found = defaultdict(list)
    for line in (run.stdout + run.stderr).splitlines():
        finding, _, place = line.partition(" ")
        found[finding.removeprefix("misra-c2012-")].append(place)
    return found


def sources_for(build, names):
    """Plain C99, or for a chip the tuned kernels."""
    tuning = Tuning() if GCC in build else None
    return {file: text for name in names for file, text in render(DESIGNS[name], tuning).items()}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    together = defaultdict(list)
    for build, names in BUILDS.items():
        files = sources_for(build, names)
        for finding, places in findings(tmp_path_factory.mktemp("misra"), files, build).items():
            together[finding] += places
    return together


def test_there_is_no_warning_and_no_rule_is_broken_without_a_documented_reason(found):
    assert {finding: places for finding, places in found.items() if finding not in DEVIATIONS} == {}


def test_the_manual_lists_no_deviation_that_has_gone(found):
    assert DEVIATIONS - set(found) == set()


def test_a_broken_rule_and_a_plain_fault_are_both_noticed(tmp_path):
    faulty = "int f(int a) { int b[2] = {0, 0}; if (a) { goto end; } end: return b[2]; }\n"
    assert {"15.1", "8.4", "arrayIndexOutOfBounds"} <= set(
        findings(tmp_path, {"f.c": faulty}, "")
    ) - DEVIATIONS
