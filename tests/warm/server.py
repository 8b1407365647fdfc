"""Imports a program's libraries once, and forks a process for each run of it that `client.py` asks for.

Run as `server.py SOCKET PYTHON LIBRARY...`, where SOCKET is the descriptor of a listening socket and PYTHON
is what the programs are to start their own helpers with. It ends when its standard input does.
"""

import gc
import marshal
import os
import runpy
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from select import select


def next_client(listener, libraries):
    """Returns the line to each client, in a new process."""
    watchers = []
    while sys.stdin not in select([sys.stdin, listener], [], [])[0]:
        for library in libraries:  # Not before the first request, which may never come.
            import_module(library)
        if orm := sys.modules.get("sqlalchemy.orm"):  # Or each process would, at its first query.
            orm.configure_mappers()
        gc.freeze()
        line = listener.accept()[0]
        if not (watcher := os.fork()):
            return line
        line.close()
        watchers = [each for each in (*watchers, watcher) if not os.waitpid(each, os.WNOHANG)[0]]
    os._exit(0)


def watch(program, line):
    """The program and its client end together, whichever is first."""
    while not (ended := os.waitpid(program, os.WNOHANG))[0]:
        if select([line], [], [], 0.01)[0]:
            os.kill(program, signal.SIGKILL)
    with suppress(BrokenPipeError):
        line.send(bytes([os.waitstatus_to_exitcode(ended[1]) % 256]))
    os._exit(0)


def run(files, arguments, folder, environment):
    """The process then ends as any Python does."""
    for number, file in enumerate(files):
        os.dup2(file, number)
        os.close(file)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    if "thetalab.tracking.store.worker" in arguments:  # It is told its parent, and ends when that does.
        arguments[-1] = str(os.getppid())
    if arguments[:2] == ["-P", "-m"]:
        sys.argv = arguments[2:]
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.argv = arguments
        runpy.run_path(sys.argv[0], run_name="__main__")


def main(descriptor, python, *libraries):
    with socket.socket(fileno=int(descriptor)) as listener, next_client(listener, libraries) as line:
        files = socket.recv_fds(line, 1, 3)[1]
        request = marshal.load(line.makefile("rb"))
        if program := os.fork():
            watch(program, line)
    sys.executable = python
    run(files, *request)


main(*sys.argv[1:])
