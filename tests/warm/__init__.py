"""`thetalab`, `dvc` and `python` without the seconds that each start spends on importing libraries.

The real programs run, each in a process of its own, forked from one that has its modules loaded. Such a
process is no child of its command, and shares its hash seed with the others, so a test of signals, limits,
memory or imports needs a cold one, from `driving.start`.
"""

import atexit
import shlex
import socket
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

_HERE = Path(__file__).parent
# Each has only what its program imports itself, since importing one library can change how another behaves.
_LIBRARIES = {
    "thetalab": "filelock hydra.core.plugins jinja2 joblib pandas psutil pyarrow.csv pydantic.main "
    "rich.table scipy.linalg scipy.optimize scipy.special threadpoolctl thetalab.stages "
    "thetalab.workflows.fit thetalab.workflows.promote thetalab.workflows.scoring",
    "dvc": "dvc.cli.parser dvc.repo.experiments dvc.repo.index dvc.repo.reproduce dvc.stage dvc_data.index "
    "dulwich.porcelain networkx pygit2 ruamel.yaml scmrepo.git",
    "store": "mlflow.store.tracking.sqlalchemy_store mlflow.store.model_registry.sqlalchemy_store "
    "alembic.migration thetalab.tracking.store.client",
}
_PROGRAMS = {"python": [], "thetalab": ["-P", "-m", "thetalab"], "dvc": ["-P", "-m", "dvc"]}


def start_programs(environment):
    """Returns the folder that holds the three, until this process ends."""
    temporary = TemporaryDirectory()
    folder = Path(temporary.name)
    for name, words in _PROGRAMS.items():
        client = shlex.join([sys.executable, "-IS", str(_HERE / "client.py"), str(folder), *words])
        (folder / name).write_text(f'#!/bin/sh\nexec {client} "$@"\n')
        (folder / name).chmod(0o755)
    atexit.register(temporary.cleanup)
    for name, libraries in _LIBRARIES.items():
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(folder / f"{name}.socket"))
            listener.listen()
            arguments = [str(listener.fileno()), folder / "python", *libraries.split()]
            server = subprocess.Popen(
                [sys.executable, "-P", _HERE / "server.py", *arguments],
                cwd=folder,
                env=environment,
                pass_fds=[listener.fileno()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,  # As the programs' is, since they inherit what Python found it to be.
            )
        atexit.register(server.communicate)
    return folder
