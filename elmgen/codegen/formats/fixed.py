"""What the fixed-point templates need to know about a design."""

import numpy as np

from elmgen.codegen.constants import constants
from elmgen.codegen.formats.fixed_constants import Integers, integers, reals, table
from elmgen.codegen.tuning import Tuning
from elmgen.model.design import Design
from elmgen.model.fixed.fidelity import rounding_notes
from elmgen.model.fixed.gains import NO_MEMORY, ConstantGain, GradientGain
from elmgen.model.fixed.scales import Scales


def context(design: Design, tuning: Tuning | None) -> dict[str, object]:
    scales = Scales(design)
    whole = list(integers(design, scales))
    names = {constant.name for constant in whole}
    return {
        "scales": scales,
        "rounding_notes": rounding_notes(design),
        "gradient": isinstance(scales.gain, GradientGain),
        "energy_type": _energy_type(scales.gain),
        "observed": scales.leaks[0] != NO_MEMORY,
        "integers": whole,
        "constants": [real for real in (*constants(design), *reals(scales)) if real.name not in names],
        **(_tuned(design) if tuning and tuning.block > 1 else _plain(design)),
        **(_roots(scales.gain) if isinstance(scales.gain, ConstantGain) else {}),
    }


def _plain(design: Design) -> dict[str, object]:
    return {
        "kernels": "plain",
        "tuned": False,
        "inline": "static inline",
        "rarely": "{}".format,
        "room_for": f"int {{}}[{design.name.upper()}_N_FEATURES]".format,
    }


def _tuned(design: Design) -> dict[str, object]:
    """An AVR has little flash. Each part is straight code only if that adds no more than about 2 KB."""
    prefix = design.name.upper()
    return {
        "kernels": "tuned",
        "tuned": True,
        "inline": f"{prefix}_INLINE",
        "rarely": f"{prefix}_RARELY({{}})".format,
        "room_for": f"{prefix}_FEATURES({{}})".format,
        "few_units": design.hidden.weights.size + 2 * design.n_hidden <= 64,
        "few_weights": design.weights.size <= 24,
        "few_signals": design.n_states <= 3 and len(design.inputs) <= 3,
    }


def _roots(gain: ConstantGain) -> dict[str, Integers | list[Integers]]:
    """S as plain loops read it, and as those that take two rows by two columns at a time do."""
    root = np.array(gain.root, np.int64)
    pairs = (len(root) + 1) // 2
    blocks = np.pad(root, (0, len(root) % 2)).reshape(pairs, 2, pairs, 2)
    columns = blocks.transpose(2, 0, 3, 1)[np.tril_indices(pairs)].ravel()
    rows = blocks.transpose(0, 2, 1, 3)[np.triu_indices(pairs)].ravel()
    plain, shape = root.T[np.tril_indices(len(root))], ("n_root_in_blocks",)
    return {
        "root": table("root", plain, "S of P = S S', column by column", ("n_root",)),
        "root_blocks": [
            table("root_columns", columns, "S' of P = S S', in blocks of 2 by 2", shape),
            table("root_rows", rows, "The same for S", shape),
        ],
    }


def _energy_type(gain: GradientGain | ConstantGain) -> str:
    is_small = isinstance(gain, GradientGain) and gain.largest_energy + max(gain.inverse_gains) < 2**15
    return "int" if is_small else "int32_t"
