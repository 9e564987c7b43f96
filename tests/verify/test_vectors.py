import numpy as np
import pytest

from logic2hw.verify.vectors import Vectors


@pytest.mark.parametrize("inputs", [1, 8, 9, 17, 20])
def test_exhaustive_vectors_are_every_row_once(inputs):
    rows = np.concatenate(list(Vectors(inputs)))
    assert np.array_equal(rows @ (1 << np.arange(inputs)), np.arange(2**inputs))
