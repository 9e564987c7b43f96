import pytest

from logic2hw import InputError, files


@pytest.mark.parametrize(
    ("fault", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), InputError)]
)
def test_a_write_that_stops_leaves_the_old_file_and_no_other(tmp_path, fault, raised):
    (path := tmp_path / "out").write_bytes(b"old")
    with pytest.raises(raised), files.replacing(path) as stream:
        stream.write(b"new")
        raise fault
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("out", b"old")]
