import re
import runpy
from pathlib import Path

import numba

import infocut

DOUBLING = "from infocut.runtime.jit import kernel\n\n@kernel()\ndef double(x):\n    return 2 * x\n"


def test_a_kernel_is_cached_where_it_can_be_and_runs_where_it_cannot(tmp_path, monkeypatch):
    # A file in a folder's place stops even root from writing there.
    for name in ("home", "__pycache__"):
        (tmp_path / name).touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "loops.py").write_text(DOUBLING)
    assert runpy.run_path(str(tmp_path / "loops.py"))["double"](4) == 8

    (tmp_path / "__pycache__").unlink()
    assert runpy.run_path(str(tmp_path / "loops.py"))["double"](4) == 8
    assert list(tmp_path.glob("__pycache__/*.nbc"))


def test_no_other_module_compiles_by_itself():
    sources = Path(infocut.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if "njit" in path.read_text(encoding="utf-8")] == ["jit.py"]


def test_no_kernel_that_python_calls_returns_several_arrays():
    sources = "".join(path.read_text(encoding="utf-8") for path in Path(infocut.__file__).parent.rglob("*.py"))
    returns = dict(re.findall(r"^@(?:kernel|compiled).*\ndef ([a-z]\w*)\([^)]*\) -> (.*):", sources, re.MULTILINE))
    assert "search_all_pairs" in returns
    assert [name for name, kind in returns.items() if re.match(r"tuple.*(Array|Floats|Ints|Bools)", kind)] == []
