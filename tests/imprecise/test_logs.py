"""Static maps, and columns of spreads and bounds, in users' files."""

import numpy as np
import pytest

from elmgen.data.sources import load_dataset, load_for
from elmgen.errors import InputError


def log(tmp_path, rows=60, changes=(), separator=",", times=None):
    lines = [["t", "u", "y", "y_low", "y_high", "spread"]]
    for k in range(rows):
        y = np.sin(k / 5)
        lines.append([0.01 * k if times is None else times[k], k % 7, y, y - 0.5, y + 0.25, 0.01 * k])
    for row, column, cell in changes:
        lines[row + 1][column] = cell
    text = "\n".join(separator.join(map(str, line)) for line in lines)
    (tmp_path / "log.csv").write_text(text.replace(".", ",") if separator == ";" else text)
    return [tmp_path / "log.csv"]


@pytest.mark.parametrize("separator", [",", ";"])
def test_bounds_may_be_open_and_stay_with_their_rows(tmp_path, separator):
    paths = log(
        tmp_path, changes=[(0, 4, "inf"), (40, 3, "-Inf"), (20, 1, ""), (20, 3, "")], separator=separator
    )
    first, second = load_dataset(paths, bounds={"y": ["y_low", "y_high"]}).records
    assert first.margins[0, 0] == pytest.approx([-0.5, -0.5, np.inf, np.inf])
    assert first.margins[1, 0] == pytest.approx([-0.5, -0.5, 0.25, 0.25])
    assert second.margins[19, 0] == pytest.approx([-np.inf, -np.inf, 0.25, 0.25])


def test_a_spread_makes_a_triangle_and_follows_resampling(tmp_path):
    (record,) = load_dataset(
        log(tmp_path, 200, [(k, 1, k // 20) for k in range(200)]), dt=0.02, bounds={"Y": "spread"}
    ).records
    assert record.margins[10, 0] == pytest.approx([-0.2, 0, 0, 0.2])


@pytest.mark.parametrize("time", [None, "none"])
@pytest.mark.parametrize(
    ("change", "columns", "complaint"),
    [
        ((30, 3, 5), ["y_low", "y_high"], "line 32, the bounds are out of order: y_low = 5"),
        ((30, 4, "nan"), ["y_low", "y_high"], "line 32, a bound is not a number"),
        ((30, 5, ""), "spread", "line 32, a bound is not a number"),
        ((30, 5, -1), "spread", "line 32, .* A spread is 0 or more"),
        ((30, 3, "-inf"), ["y_low", "y", "y", "y_high"], "line 32, a side slopes to infinity"),
        ((0, 1, 0), ["y_low", "y", "y_high"], "two columns or four"),
        ((0, 1, 0), "missing", "no column 'missing'"),
    ],
)
def test_bad_bounds_are_refused_by_their_line(tmp_path, time, change, columns, complaint):
    with pytest.raises(InputError, match=f"log.csv: .*{complaint}"):
        load_dataset(log(tmp_path, changes=[change]), time=time, bounds={"y": columns})


def test_points_keep_every_full_row_whatever_the_time_does(tmp_path):
    paths = log(tmp_path, 12, [(5, 2, "")], times=[3, 1, 2] * 4)
    data = load_dataset(paths, inputs=["t"], time="none")
    again = load_for(paths, inputs=["t"], outputs=["y"], time=data.time_column, dt=data.dt)
    for (record,) in (data.records, again.records):
        assert record.u.ravel().tolist() == [3, 1, 2, 3, 1, 3, 1, 2, 3, 1, 2]
    assert "Dropped 1 row with numbers missing, first line 7." in data.notes
