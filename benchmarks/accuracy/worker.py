"""A rival's process: solves the pickled problem on its standard input, and writes the result to a file."""

import json
import pickle
import sys
from pathlib import Path

from .problem import solve

if __name__ == "__main__":
    problem, method, seed, path = pickle.load(sys.stdin.buffer)
    result = solve(problem._replace(simulated=False), method, seed)
    Path(path).write_text(json.dumps(result))
