"""What the floating-point templates need to know about a design."""

from elmgen.codegen.tuning import Tuning
from elmgen.model.design import Design


def context(design: Design, tuning: Tuning | None) -> dict[str, object]:
    return {"kernels": tuning.kernels if tuning else "plain"}
