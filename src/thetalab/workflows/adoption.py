"""Making a model the pipeline's own: params.yaml describes it, and DVC's outputs hold its very file."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from thetalab.base.archive import save_record
from thetalab.base.errors import UserError
from thetalab.base.files import copy_together, write_text
from thetalab.base.hashing import code_digest
from thetalab.base.messages import log
from thetalab.base.project import ARTIFACTS, FIT, RESULT
from thetalab.config.commands import overrides_of
from thetalab.config.overrides import write_params
from thetalab.config.record import ConfigRecord
from thetalab.config.sections import SEARCH
from thetalab.predictor import MODEL_FILE, load_predictor
from thetalab.tracking.workspace import Workspace
from thetalab.training import Result, Trial, save_outcome, write_plot_data
from thetalab.workflows.dvc import dvc


def adopt(workspace: Workspace, config: ConfigRecord, result: Result, model_file: Path) -> None:
    """If DVC fails, params.yaml is put back."""
    project, is_search = workspace.project, config.get("model.name") == SEARCH
    root, result = project.root, replace(result, seconds=None)
    before = project.params.read_text(encoding="utf-8")
    write_params(project.params, overrides_of(config, workspace.composer))
    try:
        # DVC runs the stages, since a user's script may write more. Each is handed its outputs, ready made.
        with TemporaryDirectory() as handed:
            trained, evaluated = Path(handed, "train"), Path(handed, "evaluate")
            if is_search:
                save_record(trained / FIT, Trial(result, load_predictor(model_file)))
            copy_together({evaluated / RESULT / MODEL_FILE: model_file})
            save_outcome(result, evaluated / RESULT)
            write_plot_data(result, evaluated / ARTIFACTS)
            Path(handed, "track", ARTIFACTS).mkdir(parents=True)  # The run is in the store already.
            # A trial's `train` stage leaves what another threshold would need, which no run keeps.
            made, taken = ("split", ["train", "evaluate"]) if is_search else ("train", ["evaluate"])
            forced = ["repro", "--force", "--single-item", *taken, "track"]
            if not (dvc(root, "repro", made) and dvc(root, *forced, quiet=True, handed=handed)):
                raise UserError("DVC failed, as it says above. params.yaml is as it was.")
    except BaseException:
        write_text(project.params, before)
        raise
    if result.config.hashes["code"] != code_digest():
        log.warning("Another version of thetalab made this model, so `dvc repro --force` would make another.")
