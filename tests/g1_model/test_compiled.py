"""Numba's cache never gives stale code, and never keeps the planner from starting."""

import importlib.util
import sys

import numba
import pytest

from g1_model import compiled

MODULE = """from g1_model.compiled import compiled
@compiled("f8(f8)")
def scaled(x):
    return GAIN * x
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports one unchanged file anew, with a constant that comes from elsewhere."""
    (path := tmp_path / "kernel.py").write_text(MODULE)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    compiled._warn_once.cache_clear()

    def scaled(gain):
        spec = importlib.util.spec_from_file_location("kernel", path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "kernel", module)
        module.GAIN = gain
        spec.loader.exec_module(module)
        return module.scaled

    return scaled


def test_cached_code_is_used_only_with_its_own_constants(load):
    functions = [load(gain) for gain in (2.0, 2.0, 3.0)]
    assert [function(1.0) for function in functions] == [2, 2, 3]
    assert [bool(function.stats.cache_hits) for function in functions] == [False, True, False]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_only_costs_time(load, tmp_path, caplog, suffix):
    load(2.0)
    next(tmp_path.rglob(f"*.{suffix}")).write_bytes(b"")
    assert load(2.0)(1.0) == 2
    assert "NUMBA_CACHE_DIR" in caplog.text


def test_a_read_only_install_uses_the_users_cache_or_none(load, tmp_path, monkeypatch, caplog):
    (tmp_path / "__pycache__").touch()  # Unlike a permission, a file in the way stops root too.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    assert load(2.0).stats.cache_path.startswith(str(tmp_path / "home/numba"))
    assert not caplog.text
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "__pycache__"))
    assert load(2.0)(1.0) == 2
    assert "NUMBA_CACHE_DIR" in caplog.text
