import os

import pytest

from thetalab.base.errors import UserError
from thetalab.base.files import copy_together, replacing, write_text


def test_a_write_that_fails_leaves_the_old_file_and_no_other(tmp_path):
    write_text(tmp_path / "out", "old")

    def fail_halfway():
        with replacing(tmp_path / "out") as scratch:
            scratch.write_text("ne")
            raise OSError(28, "No space left on device")

    with pytest.raises(UserError, match=r"Cannot write .*out: No space left"):
        fail_halfway()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_links_and_pipes_stay_what_they_are(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "file")
    write_text(tmp_path / "link", "text")
    assert (tmp_path / "file").read_text() == "text"

    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_text(tmp_path / "pipe", "text")
        assert reader.read() == "text"


def test_files_that_belong_together_are_replaced_together(tmp_path):
    for name in ("new", "model"):
        write_text(tmp_path / name, name)
    (tmp_path / "report").mkdir()
    with pytest.raises(UserError, match="report"):
        copy_together({tmp_path / name: tmp_path / "new" for name in ("model", "report")})
    assert (tmp_path / "model").read_text() == "model"
