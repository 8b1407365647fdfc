"""Stands in for `python`: has one of the servers run the program, with this process's files and settings.

Run as `client.py FOLDER ARGUMENT...`, where FOLDER holds the servers' sockets.
"""

import marshal
import os
import socket
import sys

folder, *arguments = sys.argv[1:]
match arguments:
    case ["-P", "-m", "thetalab.tracking.store.worker", *_]:
        server = "store"
    case ["-P", "-m", "dvc", *_]:
        server = "dvc"
    case ["-P", "-m", "thetalab", *_]:
        server = "thetalab"
    case [script] if script.startswith("pipelines/"):
        server = "thetalab"
    case _:
        os.execv(sys.executable, [sys.executable, *arguments])

with socket.socket(socket.AF_UNIX) as line:
    line.connect(f"{folder}/{server}.socket")
    socket.send_fds(line, [b"."], [0, 1, 2])
    line.sendall(marshal.dumps((arguments, os.path.realpath(os.curdir), dict(os.environ))))
    (exit_code,) = line.recv(1)
sys.exit(exit_code)
