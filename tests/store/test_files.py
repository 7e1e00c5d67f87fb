import numpy as np
import pytest
from helpers import same_tree

from sparring.spec.errors import SparringError, UserError
from sparring.store import files
from sparring.store.folder import RunFolder

TREE = {
    "a": {"b": np.arange(6.0).reshape(2, 3).T, "empty": np.zeros((2, 0))},
    "c": [2**100, None, "x", np.ones(())],
}


@pytest.mark.parametrize("compress", [False, True])
def test_a_tree_comes_back_as_it_was(tmp_path, compress):
    noise = np.random.default_rng(0).random((500, 300), np.float32)
    tree = {**TREE, "large": [noise.T, noise > 0.5, np.zeros((1000, 1000))]}
    files.write_tree(tmp_path / "tree", tree, compress=compress)
    read = files.read_tree(tmp_path / "tree")
    assert same_tree(read, tree)
    assert [(x.dtype, x.flags.writeable) for x in read["large"]] == [
        (x.dtype, True) for x in tree["large"]
    ]
    assert ((tmp_path / "tree").stat().st_size < 1e6) == compress


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[:-1] + b"\x55", lambda b: b""])
def test_a_damaged_file_is_named(tmp_path, damage):
    files.write_tree(path := tmp_path / "tree", TREE)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(files.DamagedFileError, match="tree is damaged"):
        files.read_tree(path)


def test_a_file_from_a_later_release_is_refused(tmp_path):
    (tmp_path / "verdict.json").write_text('{"format": 2}')
    with pytest.raises(UserError, match="format version 2"):
        files.read_json(tmp_path / "verdict.json")


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    files.write_text(path := tmp_path / "file", "old")
    with pytest.raises(SparringError, match="No space left"), files.atomically(path) as partial:
        partial.write_text("ne")
        raise OSError(28, "No space left on device")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("file", "old")]


def test_only_one_writer_holds_a_run(tmp_path):
    with RunFolder(tmp_path).locked():  # noqa: SIM117
        with pytest.raises(UserError, match="Another process"), RunFolder(tmp_path).locked():
            pass
