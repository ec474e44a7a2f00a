import subprocess
import sys

import numpy as np

from tests.needs import ROOT


def test_the_example_sees_and_names_every_change_and_raises_no_false_alarm():
    script = ROOT / "examples" / "change_monitor" / "monitor.py"
    command = [sys.executable, script, "--minutes", "1", "--hours", "1", "--effort", "0.05"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "false alarms: 0 " in printed
    table = np.array([line.split()[-5:] for line in printed.splitlines()[-4:]], float)
    assert table[:, 0].max() < 3
    changes = np.diag([0.2, 0.5, 1.0, 1.0])
    assert (np.abs(table[:, 1:] - [1, 1, 0, 0] - changes) < [0.03, 0.1, 0.12, 0.15]).all()
