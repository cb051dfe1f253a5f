import errno
import os
from pathlib import Path

import pytest

from streams.files import replacing, write_text
from tests.commands import refusal, write_events
from tests.driving import NOON
from tests.reference import Event


def fill_the_disk(path):
    with replacing(path) as partial:
        partial.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_failed_write_names_the_file_and_leaves_the_old_one():
    write_text(page := Path("page.html"), "old")
    with pytest.raises(OSError, match=r"page\.html cannot be written: No space"):
        fill_the_disk(page)
    assert (page.read_text(), list(Path().iterdir())) == ("old", [page])


def test_a_link_is_written_through():
    Path("link").symlink_to("page")
    write_text(Path("link"), "new")
    assert Path("page").read_text() == "new"


def test_two_outputs_cannot_share_a_file():
    log = write_events("log.csv", [Event("s", NOON, "a")])
    assert "two outputs" in refusal("evaluate", "next", log, "--json", "same", "--html", "./same")
