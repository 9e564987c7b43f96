import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logic2hw.rows import samples_of
from logic2hw.verify.vectors import Vectors
from tests import nets


@pytest.mark.parametrize("inputs", [1, 8, 9, 17, 20])
def test_exhaustive_vectors_are_every_row_once(inputs):
    rows = np.concatenate(list(Vectors(inputs)))
    assert np.array_equal(rows @ (1 << np.arange(inputs)), np.arange(2**inputs))


@given(st.integers(1, 40), st.integers(16, 9000), st.integers(0, 300))
def test_a_limit_is_kept_and_the_rows_are_counted_truly(inputs, limit, data_rows):
    data = nets.bits(data_rows, inputs, 0)
    samples = samples_of(nets.gate_net(inputs, [2], 2), data, True) if data_rows else None
    vectors = Vectors(inputs, samples, limit=limit)
    rows = np.concatenate(list(vectors))
    assert len(rows) == len(vectors) <= limit
    if vectors.method == "exhaustive":
        assert len(np.unique(rows, axis=0)) == 2**inputs
    else:
        assert rows[: vectors.data_rows].tolist() == data[: limit // 2].tolist()
