"""The rivals' C for a design. Other people's sources are fetched or imported, and never kept here."""

import subprocess
import sys
import tarfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from elmgen.codegen.text import literal, table
from elmgen.files import cache_directory
from elmgen.model.covariance import square_root
from elmgen.model.design import Design
from elmgen.model.learners import Lyapunov
from elmgen.model.scaling import Scaling

CMSIS_VERSION = "1.10.3"
_CMSIS_FUNCTIONS = {
    "BasicMathFunctions": ("add", "sub", "scale", "dot_prod"),
    "MatrixFunctions": ("mat_vec_mult",),
    "StatisticsFunctions": ("power",),
}
_RIVALS = Path(__file__).parent / "rivals"


class Program(NamedTuple):
    files: dict[str, str]
    flags: tuple[str, ...] = ()


def textbook(design: Design) -> Program:
    return Program(_files(design, "textbook.c"))


def textbook_with_our_sigmoid(design: Design) -> Program:
    return Program(_files(design, "textbook.c"), ("-DSMOOTHSTEP",))


def cmsis_dsp(design: Design) -> Program:
    root = _fetch_cmsis()
    library = "".join(
        f'#include "{folder}/arm_{name}_f32.c"\n'
        for folder, names in _CMSIS_FUNCTIONS.items()
        for name in names
    )
    includes = (f"-I{root / folder}" for folder in ("Include", "PrivateInclude", "Source"))
    flags = (*includes, "-D__GNUC_PYTHON__", "-DARM_MATH_LOOPUNROLL")
    return Program(_files(design, "cmsis.c") | {"library.c": library}, flags)


def emlearn_forward(design: Design) -> Program:
    import emlearn
    from emlearn.net import c_generate_net_loadable

    weights = [design.hidden.weights.T, design.weights[: design.n_hidden]]
    biases = [design.hidden.biases, design.weights[-1]]
    network = c_generate_net_loadable(["logistic", "identity"], weights, biases, prefix="network")
    return Program(_files(design, "emlearn.c") | {"network.h": network}, (f"-I{emlearn.includedir}",))


def _files(design: Design, main: str) -> dict[str, str]:
    return {name: (_RIVALS / name).read_text() for name in (main, "samples.h")} | {
        "design.h": _header(design)
    }


def _header(design: Design) -> str:
    inputs, outputs, learner = Scaling(design.inputs), Scaling(design.outputs), design.learner
    macros = {
        design.learner_name.upper(): 1,
        "N_U": len(design.inputs),
        "N_Y": len(design.outputs),
        "N_HIDDEN": design.n_hidden,
        "LAGS": design.depth,
    }
    constants = {
        "u_center": inputs.center,
        "u_scale": 1 / inputs.half_range,
        "y_center": outputs.center,
        "y_scale": 1 / outputs.half_range,
        "y_half_range": outputs.half_range,
        "hidden": design.hidden.weights,
        "biases": design.hidden.biases,
    }
    variables = {"weights": design.weights.T}
    if isinstance(learner, Lyapunov):
        decay, gain = learner.discrete(design.dt)
        constants |= {"decay": np.diag(decay), "inverse_gain": 1 / np.diag(gain)}
    else:
        macros |= {"FORGETTING": learner.forgetting, "DECAY": learner.pole(design.dt)}
        root = square_root(learner.covariance)
        variables["P"] = root @ root.T
    lines = [f"#define {name} {literal(value, 'float32')}" for name, value in macros.items()]
    for kind, arrays in (("static const", constants), ("static", variables)):
        for name, values in arrays.items():
            extents = "".join(f"[{extent}]" for extent in values.shape)
            lines.append(f"{kind} float {name}{extents} = {table(values, 'float32')};")
    return "\n".join(lines) + "\n"


def _fetch_cmsis() -> Path:
    root = cache_directory() / f"cmsisdsp-{CMSIS_VERSION}"
    if not root.exists():
        download = ["download", "--quiet", "--no-deps", "--no-binary=cmsisdsp", f"--dest={root.parent}"]
        subprocess.run([sys.executable, "-m", "pip", *download, f"cmsisdsp=={CMSIS_VERSION}"], check=True)
        with tarfile.open(f"{root}.tar.gz") as archive:
            archive.extractall(root.parent, filter="data")
    return root
