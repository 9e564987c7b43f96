import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from logic2hw.prune import kernels, moments
from logic2hw.simulate.signals import pack_rows, unpack_rows
from tests import nets


@given(st.integers(1, 9), st.integers(1, 5), st.sampled_from([0, 0.05, 0.5, 0.97, 1]), st.integers(0, 99))
def test_selected_rows_are_closed_up_in_order(nodes, words, share, seed):
    random = np.random.default_rng(seed)
    bits, rows = random.integers(0, 2, (64 * words, nodes), np.uint8), random.random(64 * words) < share
    found = kernels.selected(pack_rows(bits), pack_rows(rows[:, None])[0])
    assert np.array_equal(unpack_rows(found, rows.sum()).T, bits[rows])
    assert np.array_equal(kernels.overlaps(found, found), bits[rows].T.astype(int) @ bits[rows])


def test_totals_and_products_are_near_the_exact_ones():
    random, bits = np.random.default_rng(0), nets.bits(64 * 500, 7)
    bits[:, 1] &= bits[:, 0]
    amounts = np.array([random.uniform(-1, 0.5, len(bits)), random.random(len(bits)) ** 4 / 4], np.float32)
    totals = moments.totals(pack_rows(bits), amounts, 7, random)
    assert np.allclose(totals, amounts @ bits, rtol=1e-3)
    means = totals[1] / amounts[1].sum()
    exact = (bits - means).T * amounts[1] @ (bits - means)
    assert np.abs(moments.gram(pack_rows(bits), amounts[1], means, random) - exact).max() < 0.02 * exact.max()
