import numpy as np
import pytest

import infocut
from infocut import InputError, cuts
from infocut.estimators import Chain
from infocut.io import Samples


@pytest.mark.parametrize(
    ("arguments", "limit"),
    [
        ("scan absent --repeats 1000000000", "1000"),
        ("compare absent too --repeats 1001", "1000"),
        ("scan absent --epochs 1000000000", "100000"),
        ("scan absent --jobs 100000", "1024"),
        ("rank absent -t y --jobs 100000", "1024"),
        ("reproduce --jobs 100000", "1024"),
        ("scan absent --sizes 1:100000", "16,384 sizes"),
        ("scan absent --sizes 999999999", "No grid"),
        ("scan absent --lengths 20000", "16,384 each"),
        ("scan absent --lengths 2:1000:2", "128 lengths"),
        ("scan absent --shape 500x500", "196,608"),
        ("scan absent --crop 500x500", "196,608"),
        ("scan absent --window 200000", "196,608"),
        ("scan absent --shape 500x500 --estimator chain", "196,608"),
        ("compare absent too --shape 200x200 --estimator gaussian", "16,384"),
        ("scan absent --shape 28x28 --samples 10000000 --estimator kde", "2,147,483,648"),
        ("scan field:absent --samples 1000000000", "274,877,906,944"),
        ("scan field:absent --shape 128x128 --samples 1000000 --estimator ksg", "2,147,483,648"),
        *((f"scan field:{name} --shape 400x400", "16,384") for name in infocut.fields.PRESETS),
        ("design absent --shape 200x200", "16,384"),
        ("design absent --levels 257", "256"),
        ("design field:absent --samples 10000000", "2,147,483,648"),
        ("train absent --shape 200x200", "16,384"),
        ("train absent --components 65", "64"),
        ("train absent -t y --epochs 1000000000", "100000"),
        ("train absent --validation-fraction 1", "x<1"),
        ("train absent --shape 51x51 --structure peps", "2,500"),
        ("train absent --shape 30x30 --structure mera", "2,500"),
        ("sample absent -n 1000000000000", "2147483648"),
        *(
            (f"{command} absent field:absent --samples 10000000", "2,147,483,648")
            for command in ("score", "fill", "predict")
        ),
    ],
)
def test_a_limit_that_the_flags_show_is_refused_before_the_data_are_opened(arguments, limit, run):
    status, out, err = run(*arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert limit in err


@pytest.mark.parametrize(
    "arguments", ["scan absent --shape 128x128x3 --estimator gaussian", "train absent --shape 28x28 --structure mera"]
)
def test_sizes_within_the_limits_get_as_far_as_the_file(arguments, run):
    assert "absent cannot be read" in run(*arguments.split())[2]


@pytest.mark.parametrize(
    "call",
    [
        lambda: infocut.scan(None, n_repeats=10**9),
        lambda: infocut.scan(None, n_jobs=10**6),
        lambda: Chain(n_epochs=10**9),
        lambda: cuts.prefixes(100_000, range(1, 100_000)),
    ],
)
def test_the_library_has_the_same_limits(call):
    with pytest.raises(InputError, match=r"at most|too many"):
        call()


@pytest.mark.parametrize(("n_kinds", "outcome"), [(100, InputError), (2, EOFError)])
def test_ksg_refuses_many_images_from_their_first_batch_unless_they_repeat(n_kinds, outcome):
    def read():
        yield np.resize(np.random.default_rng(0).integers(256, size=(n_kinds, 28, 28)), (100, 28, 28))
        raise EOFError

    with pytest.raises(outcome):
        infocut.scan(Samples(read, 60_000, (28, 28), "images"), estimator="ksg")
