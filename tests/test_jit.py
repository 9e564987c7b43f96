import subprocess
import sys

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
