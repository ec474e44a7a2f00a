import numpy as np
import pytest
from openpyxl import Workbook

from elmgen.data.sources import dataset_from_arrays, load_dataset, load_for
from elmgen.errors import InputError
from tests.data.logs import said, write

K = np.arange(1001)
U = np.repeat(np.random.default_rng(0).integers(-5, 6, 251), 4)[: len(K)].astype(float)
RAMP = 3.0 * K + 1


def every(n, y=RAMP, first=0):
    return np.where(K % n == first, y, np.nan)


def csv(folder, header, *columns, empty=""):
    rows = [",".join(empty if np.isnan(v) else f"{v:.10g}" for v in row) for row in np.column_stack(columns)]
    return [write(folder, header, rows)]


def assert_is_read_every(n, data):
    (record,) = data.records
    assert data.dt == 0.01
    np.testing.assert_array_equal(record.u[:, 0], U)
    np.testing.assert_array_equal(record.readings[:, 0], every(n))
    np.testing.assert_allclose(record.y[:, 0], RAMP)
    assert f"y is read once in {n} rows" in said(data)


@pytest.mark.parametrize("n", [2, 5, 20])
@pytest.mark.parametrize("empty", ["", "NaN", "9.9e37"])
def test_a_slower_output_keeps_every_input(tmp_path, n, empty):
    assert_is_read_every(n, load_dataset(csv(tmp_path, "t,u,y", K / 100, U, every(n), empty=empty)))


@pytest.mark.parametrize("n", [2, 20])
def test_a_slower_output_in_a_capture_a_sheet_and_arrays(tmp_path, n):
    lines = [f"t:{k / 100} u:{U[k]}" + f" y:{RAMP[k]}" * int(k % n == 0) for k in K]
    assert_is_read_every(n, load_dataset([write(tmp_path, lines)]))
    book = Workbook()
    for row in [("t", "u", "y"), *((k / 100, U[k], RAMP[k])[: 2 if k % n else 3] for k in K)]:
        book.active.append(row)
    book.save(tmp_path / "log.xlsx")
    assert_is_read_every(n, load_dataset([tmp_path / "log.xlsx"]))
    assert_is_read_every(n, dataset_from_arrays(U, every(n), dt=0.01))


def test_outputs_that_never_share_a_row(tmp_path):
    logs = csv(tmp_path, "t,u,y1,y2", K / 100, U, every(2), every(10, -RAMP, first=3))
    (record,) = load_dataset(logs).records
    np.testing.assert_array_equal(record.readings, np.c_[every(2), every(10, -RAMP, first=3)][3:994])


def test_an_outage_splits_the_data_for_a_design_but_not_for_a_run(tmp_path):
    y = np.where(((K > 100) & (K < 120)) | ((K >= 500) & (K < 700)), np.nan, RAMP)
    logs = csv(tmp_path, "t,u,y", K / 100, U, y)
    data = load_dataset(logs)
    assert [(len(record), record.y[0, 0]) for record in data.records] == [(500, 1), (301, RAMP[700])]
    assert "line 103" in said(data)
    assert "Dropped 200 rows" in said(data)
    (run,) = load_for(logs, inputs=["u"], outputs=["y"], time="t", dt=0.01).records
    np.testing.assert_array_equal(run.readings[:, 0], y)


def test_resampling_neither_invents_nor_loses_readings(tmp_path):
    t = (K + np.random.default_rng(1).uniform(-0.2, 0.2, len(K)) * (K % 1000 > 0)) / 100
    (record,) = load_dataset(csv(tmp_path, "t,u,y", t, U, every(5, t))).records
    np.testing.assert_allclose(record.readings[:, 0], every(5, K / 100), atol=1e-9)
    y = every(8, first=1)
    y[0] = RAMP[0]
    (slower,) = load_dataset(csv(tmp_path, "t,u,y", K / 100, U, y), dt=0.04).records
    np.testing.assert_allclose(slower.readings[:-1, 0], every(8)[:992:4])


def test_bounds_are_needed_only_beside_readings(tmp_path):
    logs = csv(tmp_path, "t,u,y,spread", K / 100, U, every(5), every(5, K))
    (record,) = load_dataset(logs, bounds={"y": "spread"}).records
    np.testing.assert_array_equal(record.margins[:, 0, 3], np.nan_to_num(every(5, K)))


def test_too_few_readings():
    with pytest.raises(InputError, match="too few readings of y: 11 in 1,001 rows"):
        dataset_from_arrays(U, every(100), dt=1)


def test_a_static_map_drops_points_with_no_reading():
    data = dataset_from_arrays(U, every(2), dt=1, for_design=False, static=True)
    np.testing.assert_array_equal(np.concatenate([record.y[:, 0] for record in data.records]), RAMP[::2])


@pytest.mark.parametrize("header", ["t,u,speed,torque", "t,u,speed,other", "t,u,y,other"])
def test_an_optional_output_may_be_absent_or_empty(tmp_path, header):
    logs = csv(tmp_path, header, K / 100, U, RAMP, K * np.nan)
    wanted = {"inputs": ["u"], "outputs": ["torque", "speed"], "time": "t", "dt": 0.01}
    (record,) = load_for(logs, **wanted, optional=["torque"]).records
    np.testing.assert_array_equal(record.readings, np.c_[K * np.nan, RAMP])
    with pytest.raises(InputError, match="torque"):
        load_for(logs, **wanted)


def test_a_plant_may_lack_an_optional_output():
    wanted = {"inputs": ["u"], "time": None, "dt": 0.001, "samples": 20}
    (record,) = load_for(["dc-motor"], outputs=["heat", "x2"], optional=["heat"], **wanted).records
    (plain,) = load_for(["dc-motor"], outputs=["x2"], **wanted).records
    np.testing.assert_array_equal(record.readings, np.c_[np.full(20, np.nan), plain.y])
