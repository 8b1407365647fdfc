"""What the user is told when memory or the disk runs out, and what is kept off the terminal."""

import sqlite3
import sys

import pytest
from driving import call

from thetalab.base import memory
from thetalab.base.errors import UserError
from thetalab.base.messages import printable, redact
from thetalab.tracking.store.failures import is_permanent, store_error

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="the tests of Linux's limits")


def last_words(folder, code):
    """The one line with which this code ends a command."""
    script = f"from thetalab.base.messages import talking_to_user\nwith talking_to_user():\n    {code}"
    (line,) = call(folder, sys.executable, "-c", script, fails=True).stderr.splitlines()
    return line


@linux_only
def test_ulimit_is_counted_and_a_failed_allocation_is_one_line(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9)); "
    guarded = "from thetalab.base.memory import require_memory; require_memory(6e8, 'This', 'Do less.')"
    assert "600 MB of memory, and this process, under its `ulimit`" in last_words(tmp_path, limit + guarded)
    assert "not enough memory" in last_words(tmp_path, limit + "bytearray(2 * 10**9)")


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": "200000000"}),
        ("0::/team/job", {"team/memory.max": "200000000", "team/job/memory.max": "max"}),
        ("5:cpu:/a\n4:memory:/docker/1", {"memory/memory.limit_in_bytes": "200000000"}),
    ],
)
def test_a_containers_limit_is_counted(membership, files, tmp_path, monkeypatch):
    for name, text in (files | {"own": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    memory.require_memory(9e7, "This", "Do less.")
    with pytest.raises(UserError, match="this container can spare 100 MB"):
        memory.require_memory(1.1e8, "This", "Do less.")


@linux_only
def test_output_to_a_full_disk_is_one_line(tmp_path):
    code = "import os; os.dup2(os.open('/dev/full', os.O_WRONLY), 1); print('answers')"
    assert "The disk is full" in last_words(tmp_path, code)


def test_a_full_store_keeps_the_record_and_says_so():
    database = sqlite3.connect(":memory:")
    database.execute("PRAGMA max_page_count = 1")
    with pytest.raises(sqlite3.OperationalError) as full:
        database.execute("CREATE TABLE runs (name)")
    database.close()
    assert not is_permanent(full.value)
    assert str(store_error(full.value, "mlflow.db")).endswith("there is not enough disk space.")


def test_control_characters_are_spelled_out(tmp_path):
    assert printable("Größe\x1b[2J\r\x9b\u202e\n") == "Größe\\x1b[2J\\r\\x9b\\u202e\n"
    code = "from thetalab.base.errors import UserError; raise UserError('No column \\x1b]0;x\\x07.')"
    assert last_words(tmp_path, code) == r"Error: No column \x1b]0;x\x07."


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://me:a@b@host/x", "https://me:***@host/x"),
        ("postgresql://host:5432/db?password=a@b&user=me", "postgresql://host:5432/db?password=***&user=me"),
        ("postgresql://me:a@host/db?x=1&SSLPassword=b", "postgresql://me:***@host/db?x=1&SSLPassword=***"),
        ("mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3Da", "mssql+pyodbc:///?odbc_connect=***"),
    ],
)
def test_passwords_are_hidden(address, shown):
    assert redact(f"At {address} it failed") == f"At {shown} it failed"
