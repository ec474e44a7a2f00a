import re
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

import elmgen
from tests.codegen.options import DESIGNS, PLAIN, ROWS, all_pairs, pairs_in, sources, write_together
from tests.designs import LEARNERS, make_design
from tests.needs import need_tool

STRICT = "-Wall -Wextra -Wpedantic -Wconversion -Wdouble-promotion -Wshadow -Wundef -Werror"
M4 = "-mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard"
SINGLE = [design for design in DESIGNS if design.number == "float32"]
ONE_OF_EACH = list({design.learner_name: design for design in SINGLE if design.n_hidden}.values())


def compiled(command, source):
    compiler, *flags = f"{command} {STRICT}".split()
    target = source.with_suffix(".o")
    build = subprocess.run([need_tool(compiler), *flags, "-c", source, "-o", target], capture_output=True)
    assert build.returncode == 0, build.stderr.decode()[:4000]
    return target


def section_sizes(path):
    with path.open("rb") as file:
        return {section.name: section["sh_size"] for section in ELFFile(file).iter_sections()}


def symbols(path, *options):
    listing = subprocess.run([need_tool("nm"), *options, path], capture_output=True, text=True, check=True)
    return {line.split()[-1]: line.split()[-2] for line in listing.stdout.splitlines()}


def test_the_designs_hold_every_pair_that_can_occur():
    left = all_pairs() - set().union(*map(pairs_in, ROWS))
    of_a_learner = {"coupled", "forgetting", "small", "anneals", "dead_zone", "smoothing"}
    needs = {
        option: {"learner", *of_a_learner} if option == "small" else {"learner"} for option in of_a_learner
    }
    needs["coupled"] |= {"n_outputs", "forgetting"}
    needs["forgetting"] |= {"number"}
    needs["anneals"] |= {"cold"}
    needs |= {"differenced": {"lags"}, "direct": {"n_inputs"}, "soft": {"n_outputs"}, "integrating": {"wrap"}}
    assert all(b in needs.get(a, ()) or a in needs.get(b, ()) for (a, _), (b, _) in left)


# Optimised builds, which find more warnings, are made in test_agreement.py.
@pytest.mark.parametrize("language", ["-std=c99", "-x c++ -std=c++11"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_every_pair_of_options_compiles_without_a_warning(tmp_path, compiler, language):
    write_together(tmp_path, DESIGNS)
    files = [f"{design.name}.c" for design in DESIGNS]  # some warnings are only for the main file
    command = [need_tool(compiler), *f"{language} {STRICT} -O2 -fsyntax-only".split(), *files]
    build = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert build.returncode == 0, build.stderr[:4000]


@pytest.mark.parametrize(
    "options",
    [f"{M4} -std=c99 -O2", f"{M4} -x c++ -O2", f"{M4} -Os", f"{M4} -O0", "-mcpu=cortex-m0 -mthumb -O2"],
)
def test_float32_on_arm_needs_no_double_and_no_maths_library(tmp_path, options):
    target = compiled(f"arm-none-eabi-gcc {options}", write_together(tmp_path, ONE_OF_EACH))
    allowed = r"mem(set|cpy|move)|__aeabi_(f(add|r?sub|mul|div|cmp..|2iz)|u?i2f|u?idiv(mod)?|unwind.*)"
    assert [name for name in symbols(target, "-u") if not re.fullmatch(allowed, name)] == []


def test_symbols_and_macros_have_the_prefix_and_nothing_is_writable(tmp_path):
    found = symbols(compiled("gcc -O0 -fno-pic", write_together(tmp_path, DESIGNS)), "--defined-only")
    assert {kind.lower() for kind in found.values()} == {"t", "r"}
    assert all(re.match(r"d\d+x_", name) for name in found)
    assert sum(kind == "T" for kind in found.values()) == sum(10 + len(d.law.calls()) for d in DESIGNS)
    for name in (design.name for design in DESIGNS):
        macros = re.findall(r"#\s*define (\w+)", "".join(sources(name).values()))
        assert [macro for macro in macros if not macro.startswith(f"{name.upper()}_")] == []


def test_the_default_c_has_no_assembly_and_leaves_the_compiler_s_options_alone(tmp_path):
    special = r"asm\b|asm__|[Pp]ragma|__attribute__|__builtin"
    designs = [*PLAIN, *(make_design(learner, number="fixed") for learner in LEARNERS)]
    for design in designs:
        for path in elmgen.emit(design, tmp_path):
            assert not re.findall(special, path.read_text()), design
    assert all(re.search(special, sources(d.name)[f"{d.name}.c"]) for d in SINGLE if d not in PLAIN)


def test_float32_sources_never_say_double():
    assert not any("double" in text for design in SINGLE for text in sources(design.name).values())


@pytest.mark.parametrize("language", ["-std=gnu99", "-std=c99", "-x c++ -std=gnu++11"])
def test_constants_stay_in_flash_on_avr(tmp_path, language):
    sizes = section_sizes(
        compiled(f"avr-gcc -mmcu=atmega328p -Os {language}", write_together(tmp_path, SINGLE))
    )
    assert sizes[".progmem.data"] > 0
    assert sum(size for name, size in sizes.items() if name.startswith((".data", ".rodata", ".bss"))) == 0
