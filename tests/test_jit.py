import os
import subprocess
import sys

import pytest

_SIMPLIFY = """
import sys, logic2hw
from tests import nets
logic2hw.Circuit(nets.hex_grid()).simplified
print("numba" in sys.modules, "numba.np.linalg" in sys.modules)
"""


def test_cached_kernels_load_without_the_compiler(request):
    printed = [
        subprocess.check_output([sys.executable, "-c", _SIMPLIFY], text=True, cwd=request.config.rootpath)
        for _ in range(2)  # the first fills the cache
    ]
    assert printed[1].split() == ["True", "False"]


_KERNEL = """
from logic2hw.common.jit import kernel

@kernel
def triple(number):
    return 3 * number

print(triple(14), sum(triple.stats.cache_hits.values()))
"""


def run_kernel(folder, preamble=""):
    script = folder / "kernel.py"
    if not script.exists():
        script.write_text(preamble + _KERNEL)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    return subprocess.check_output([sys.executable, script], text=True, env=environment).split()


def zero_the_middle(content):
    third = len(content) // 3
    return content[:third] + bytes(third) + content[2 * third :]


@pytest.mark.parametrize(("suffix", "damage"), [("nbi", lambda content: b""), ("nbc", zero_the_middle)])
def test_a_damaged_cache_is_rebuilt(tmp_path, suffix, damage):
    run_kernel(tmp_path)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert run_kernel(tmp_path) == ["42", "0"]
    assert run_kernel(tmp_path) == ["42", "1"]


def test_kernels_are_still_cached_if_numbas_private_parts_move(tmp_path):
    preamble = "import numba.core.caching\ndel numba.core.caching.CompileResultCacheImpl\n"
    assert run_kernel(tmp_path, preamble) == ["42", "0"]
    assert run_kernel(tmp_path) == ["42", "1"]
