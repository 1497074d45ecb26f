"""Each format's own library writes the file, and what it reads back is the truth."""

import itertools
import json
import pickle

import h5py
import netCDF4
import numpy as np
import pytest
import tifffile
import torch
import xarray
from PIL import Image
from scipy import sparse
from scipy.io import savemat

from infocut import InputError
from infocut.io import read_groups, read_samples, read_sequence

RNG = np.random.default_rng(0)
GRIDS = RNG.integers(250, size=(30, 4, 6), dtype=np.uint8)
MATLAB_HEADER = b"MATLAB 7.3 MAT-file"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


def read(path, **options):
    return read_samples(path, **options).to_array()


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_CLASSIC"])
@pytest.mark.parametrize(
    ("dtype", "attributes"),
    [
        ("f4", {"missing_value": np.float32(GRIDS[0, 0, 0])}),
        ("i2", {"valid_range": np.int16([10, 200])}),
        ("f8", {"valid_max": 240.0}),
        ("i2", {"scale_factor": 0.5, "add_offset": -3.0, "missing_value": np.int16(GRIDS[0, 0, 0])}),
        ("i1", {"_Unsigned": "true"}),
        ("i4", {}),
    ],
)
@pytest.mark.parametrize("n_written", [30, 25])
def test_netcdf(path, kind, dtype, attributes, n_written):
    with netCDF4.Dataset(path, "w", format=kind) as file:
        axes = [file.createDimension(name, length) for name, length in zip("tyx", GRIDS.shape, strict=True)]
        file.createVariable("x", "f4", axes[2:])[:] = range(6)
        variable = file.createVariable("field", dtype, axes)
        variable[:n_written] = GRIDS[:n_written].astype(dtype)
        variable.setncatts(attributes)
    with netCDF4.Dataset(path) as file:
        truth = file["field"][:]
    np.testing.assert_array_equal(values := read(path), truth.astype(float).filled(np.nan))
    assert np.ma.is_masked(truth) or values.dtype == truth.dtype
    assert np.nanmin(values) >= -3


def test_xarray_with_time_last_and_packed(path):
    field = xarray.DataArray(np.where(GRIDS > 200, np.nan, GRIDS / 4).T, dims=("lon", "lat", "time"), name="sst")
    field.to_netcdf(path, encoding={"sst": {"dtype": "i2", "scale_factor": 0.25, "_FillValue": -1, "zlib": True}})
    np.testing.assert_array_equal(read(path), xarray.load_dataarray(path).transpose("time", ...))


@pytest.mark.parametrize("flavour", ["ome", "imagej"])
@pytest.mark.parametrize("axes", ["TCYX", "TZCYX", "ZCYX"])
@pytest.mark.parametrize("n_channels", [2, 3])
def test_a_microscopes_channels_stay_with_their_frame(path, flavour, axes, n_channels):
    stack = RNG.integers(999, size=(50, *[4] * (len(axes) - 4), n_channels, 5, 6), dtype=np.uint16)
    tifffile.imwrite(path, stack, metadata={"axes": axes}, photometric="minisblack", **{flavour: True})
    samples = read_samples(path)
    np.testing.assert_array_equal(samples.to_array(), np.moveaxis(tifffile.imread(path), -3, -1))
    assert samples._has_channels


def test_colours_in_planes_inks_and_palettes(tmp_path):
    colours = RNG.integers(256, size=(3, 5, 6, 3), dtype=np.uint8)
    inks = RNG.integers(256, size=(3, 5, 6, 4), dtype=np.uint8)
    for i in range(3):
        tifffile.imwrite(
            tmp_path / f"rgb{i}", colours[i].transpose(2, 0, 1), photometric="rgb", planarconfig="separate"
        )
        Image.frombytes("CMYK", (6, 5), inks[i].tobytes()).save(tmp_path / f"cmyk{i}", "tiff")
        Image.fromarray(colours[i]).quantize(9).save(tmp_path / f"palette{i}", "tiff")
    for kind in ("rgb", "cmyk", "palette"):
        files = sorted(tmp_path.glob(f"{kind}*"))
        for mode in ("RGB", "L"):
            truth = np.array([Image.open(file).convert(mode) for file in files], float)
            np.testing.assert_allclose(read(files, color=mode == "RGB"), truth, atol=1)
    np.testing.assert_array_equal(read(files, tokens=True), [tifffile.imread(file) for file in files])


def save_as_matlab_does(path, fill, header=MATLAB_HEADER):
    with h5py.File(path, "w", userblock_size=512) as file:
        fill(file)
    with path.open("r+b") as stream:
        stream.write(header)


@pytest.mark.parametrize("header", [None, MATLAB_HEADER, b"HDF5-based Julia Data Format"])
def test_flat_grids_of_matlab_and_julia_run_by_columns(path, header):
    flat = GRIDS.transpose(1, 2, 0).reshape(24, -1, order="F")
    if header:
        save_as_matlab_does(path, lambda file: file.create_dataset("x", data=flat.T), header)
    else:
        savemat(path, {"x": flat})
    np.testing.assert_array_equal(read(path, shape=(4, 6)), GRIDS)


def test_labels_show_the_axis_of_samples_and_coordinates_do_not(path):
    rows = GRIDS.reshape(8, 90)
    for beside, truth in ((np.arange(8) % 2, rows), (np.linspace(0, 1, 8), rows.T)):
        savemat(path, {"x": rows, "y": beside})
        np.testing.assert_array_equal(read(path), truth)


def test_sparse_matrices_and_objects_are_read_or_refused_by_name(path):
    matrix = sparse.csc_array(GRIDS.reshape(30, -1) // 200.0)
    savemat(path, {"x": GRIDS, "few": matrix, "links": sparse.eye_array(10**5).tocsc()})
    np.testing.assert_array_equal(read(path), GRIDS)
    np.testing.assert_array_equal(read(path, key="few"), matrix.toarray())

    def fill(file):
        file.create_group("few").attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=30)
        file["few/data"], file["few/ir"], file["few/jc"] = matrix.data, matrix.indices, matrix.indptr
        file["thing"] = np.ones((2, 6), np.uint32)
        file["thing"].attrs.update(MATLAB_class=np.bytes_("table"), MATLAB_object_decode=3)

    save_as_matlab_does(path, fill)
    with pytest.raises(InputError, match=r"\[few\] is a sparse matrix"):
        read(path)
    with pytest.raises(InputError, match=r"\[thing\] is a MATLAB object, of class table"):
        read(path, key="thing")


def test_rows_in_chunks_that_were_never_written_are_left_out(path):
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("x", (100, 4, 6), "u1", chunks=(10, 2, 6))
        dataset[:20], dataset[50:60], dataset[70:80, :2] = GRIDS[:20], GRIDS[20:], 1
    np.testing.assert_array_equal(read(path), GRIDS)


def test_a_missing_filter_and_a_newer_pickle_are_named(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", GRIDS.shape, "u1", compression=400, allow_unknown_filter=True)
    with pytest.raises(InputError, match=r"filter 400.*not installed"):
        read(path)
    torch.save(torch.tensor(GRIDS), path, pickle_protocol=pickle.HIGHEST_PROTOCOL)
    with pytest.raises(InputError, match="pickle protocol 4 or 5"):
        read(path)


def spelled(rows):
    return ["".join(map(str, row)) for row in rows]


def test_qiskit(path):
    from qiskit import QuantumCircuit
    from qiskit.primitives import StatevectorSampler
    from qiskit_ibm_runtime import RuntimeEncoder

    circuit = QuantumCircuit(11)
    circuit.h([0, 1, 9])
    circuit.x(3)
    circuit.measure_all()
    result = StatevectorSampler(seed=0).run([circuit], shots=40).result()
    bits = result[0].data.meas
    shots = bits.get_bitstrings()
    from_service = {"results": [{"data": {"meas": {"samples": [hex(int(s, 2)) for s in shots], "num_bits": 11}}}]}
    for saved in (result, result[0], bits, shots, from_service):
        path.write_text(json.dumps(saved, cls=RuntimeEncoder))
        assert spelled(read(path)) == shots
    for counts in (bits.get_counts(), bits.get_int_counts()):
        path.write_text(json.dumps(counts))
        assert sorted(spelled(read(path, shape=11))) == sorted(shots)


@pytest.mark.parametrize("form", ["measurements", "measurementProbabilities"])
def test_braket(path, form):
    from braket.ir.openqasm import Program
    from braket.task_result import AdditionalMetadata, GateModelTaskResult, TaskMetadata

    shots = [[0, 0, 1]] * 2 + [[1, 1, 0]]
    result = GateModelTaskResult(
        **{form: shots if form == "measurements" else {"001": 2 / 3, "110": 1 / 3}},
        measuredQubits=[0, 1, 2],
        taskMetadata=TaskMetadata(id="task", shots=3, deviceId="device"),
        additionalMetadata=AdditionalMetadata(action=Program(source="OPENQASM 3;")),
    )
    path.write_text(result.json())
    assert sorted(read(path).tolist()) == shots


@pytest.mark.parametrize(
    ("keys", "needs_width"), [(("3", "4"), True), (("11", "100"), True), (("[0, 1, 1]", "(1, 0, 0)"), False)]
)
def test_keys_as_people_write_them(path, keys, needs_width):
    path.write_text(json.dumps(dict(zip(keys, (2, 1), strict=True))))
    assert sorted(spelled(read(path, shape=3 if needs_width else None))) == ["011", "011", "100"]
    if needs_width:
        with pytest.raises(InputError, match="number of bits with --shape"):
            read(path)


def test_the_whole_of_a_fasta_file_tells_its_alphabet(path):
    records = ["GATTACA" * 3, "MKVLWEFHIPQRSY" * 20]
    path.write_text("".join(f">{i}\n{record}\n" for i, record in enumerate(records)))
    assert [piece for _, piece in read_sequence(path)._read([])] == records


@pytest.mark.parametrize("names", ["", "% a b c d e f\n"])
@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_numbers_under_percent_comments(path, names, separator):
    header = f"Model:    heat.mph\n% Date:  Jan 5 2024, 10:01\n% Nodes:  120\n{names}".strip()
    np.savetxt(
        path, rows := GRIDS.reshape(-1, 6) / 8, delimiter=separator, header=header.replace("% ", ""), comments="% "
    )
    np.testing.assert_array_equal(read(path), rows)


SWEEP = RNG.integers(2, size=(7, 40, 5, 5), dtype=np.uint8)


@pytest.mark.parametrize("order", [each for each in itertools.permutations(range(4)) if each.index(2) < each.index(3)])
def test_a_sweep_with_its_axes_in_any_order(tmp_path, order):
    np.savez(tmp_path / "sweep.npz", shots=SWEEP.transpose(order), field=np.arange(7) / 2)
    groups = read_groups(tmp_path / "sweep.npz", "field")
    np.testing.assert_array_equal([each.to_array() for each in groups.values()], SWEEP)


def test_a_sweep_whose_axes_are_ambiguous_names_the_flag(tmp_path):
    np.savez(path := tmp_path / "sweep.npz", shots=SWEEP[:5].transpose(2, 3, 0, 1), field=range(5))
    with pytest.raises(InputError, match="Give --by-axis,"):
        read_groups(path, "field")
    np.testing.assert_array_equal(read_groups(path, "field", by_axis=2)[3].to_array(), SWEEP[3])
    np.savez(path, shots=SWEEP.reshape(7, 40, 25).swapaxes(0, 1), field=range(7))
    with pytest.raises(InputError, match="Give --sample-axis,"):
        read_groups(path, "field")


def test_the_rydberg_sweep(shared_data):
    groups = read_groups(path := shared_data / "rydberg-16x16.npz", "params")
    assert [(len(each), each.shape) for each in groups.values()] == [(500, (16, 16))] * 24
    with np.load(path) as arrays:
        truth = arrays["rydberg_data"][:, :, arrays["params"].argmax()].transpose(2, 0, 1)
    np.testing.assert_array_equal(groups[max(groups)].to_array(), truth)
