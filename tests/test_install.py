"""Installed outside the checkout, elmgen takes a real motor's log to an emulated chip."""

import os
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.needs import ROOT, missing, need_data, need_tool


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_package_runs_the_whole_chain(tmp_path, source):
    train, test = need_data("motor-train.csv"), need_data("motor-test.csv")
    for tool in ("git", "arm-none-eabi-gcc", "qemu-system-arm"):
        need_tool(tool)
    pip = sys.executable, "-m", "pip", "--quiet"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--no-build-isolation", ROOT, cwd=tmp_path)
        (package,) = tmp_path.glob("*.whl")
    else:
        package = f"git+{ROOT.as_uri()}" if (ROOT / ".git").exists() else missing("the git history")

    venv.create(tmp_path / "env")
    python = tmp_path / "env" / "bin" / "python"
    # This environment's libraries serve the new one, but not its link to the checkout.
    libraries = Path(run(python, "-c", "import site; print(site.getsitepackages()[0])", cwd=tmp_path).strip())
    (libraries / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    install = "install", "--quiet", "--no-deps", "--no-build-isolation", "--ignore-installed"
    run(python, "-m", "pip", *install, package, cwd=tmp_path)
    assert run(python, "-c", "import elmgen; print(elmgen.__file__)", cwd=tmp_path).startswith(str(libraries))

    def elmgen(*words):
        return run(python.with_name("elmgen"), *words, cwd=tmp_path)

    elmgen(
        "design", train, "--time", "t", "--input", "u", "--output", "y", "--effort", "0.1", "-o", "motor.json"
    )
    elmgen("emit", "motor.json", "-o", "build")
    assert "The C agrees" in elmgen("verify", "motor.json", "--steps", "500")
    chip = elmgen("hil", "motor.json", "--board", "nucleo-f446re", "--emulate", "--log", test, "-o", "run")
    assert "The chip agrees with the reference on every sample" in chip
    assert {"run.csv", "run.png"} <= {path.name for path in (tmp_path / "run").iterdir()}
    assert (tmp_path / "build" / "motor.c").exists()
