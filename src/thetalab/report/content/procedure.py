"""Sentences on how a model was trained and measured."""

from thetalab.base.arrays import Floats
from thetalab.base.wording import counted, number
from thetalab.data.target import Target
from thetalab.diagnostics.diagnosis import Diagnosis
from thetalab.evaluation.scorecard import Scorecard
from thetalab.report.content.words import kind_in_words
from thetalab.training import Result

SEALED = "The test rows were not scored."

_ENDINGS = {"stopped_early": "stopped early", "out_of_iterations": "ended"}
_SPLITS = {
    "random": "The rows were shared out at random.",
    "group": "Rows with the same {column!r} were kept together, so the scores are for new ones.",
    "time": "The rows were put in order of {column!r}, so each held-out row was predicted from earlier ones.",
    "given": "You said which rows are for training, validation and test.",
}


def procedure_of(result: Result) -> list[str]:
    config, rows = result.config, len(result.val.predictions.Y)
    notes = [_SPLITS.get(config.get("split.name"), "").format(column=config.get("split.column"))]
    if result.val.baseline_name != Scorecard.baseline_name:
        notes.append(f"The validation rows' baseline is the best simple rule: {result.val.baseline_name}.")
    if folds := config.get("evaluation.folds"):
        notes.append(
            f"Validation is by {folds}-fold cross-validation: each of {rows:,} rows was predicted by a model "
            "that had not seen it, with the preprocessing learned anew."
        )
    else:
        notes.append(
            f"The model that was validated learned from {result.train_rows:,} rows, and predicted "
            f"{rows:,} others."
        )
    is_tuned = result.target.task != "multiclass" or config.get("evaluation.favour_rare")
    if result.thresholds and is_tuned and config.get("evaluation.threshold") == "f1":
        notes.append("Each validation row was decided by a threshold that was tuned on the other rows.")
    return [*filter(None, notes), " ".join(training_sentences(result)), SEALED]


def threshold_rule(result: Result, thresholds: Floats | None) -> str:
    """Empty where there is no threshold."""
    config = result.config
    minimums = ((name, config.get(f"evaluation.min_{name}")) for name in ("precision", "recall"))
    wanted = " and ".join(f"a {name} of at least {least:g}" for name, least in minimums if least)
    why = f"tuned for {wanted or 'the best F1'}"
    if config.costs or config.get("evaluation.threshold") != "f1":
        why = "where mistakes are expected to cost least" if config.costs else "as you asked"
    return decision_rule(result.target, thresholds, why)


def decision_rule(target: Target, thresholds: Floats | None, why: str) -> str:
    if thresholds is None:
        return ""
    if target.task == "multiclass":
        return "It favours some classes, so its prediction is not always the likeliest one."
    low, high = number(thresholds.min()), number(thresholds.max())
    does = f"says {target.labels[0]!r}" if target.task == "binary" else "gives each label"
    span = low if low == high else f"between {low} and {high}"
    return f"It {does} from a probability of {', '.join(filter(None, [span, why]))}."


def training_sentences(result: Result) -> list[str]:
    """How the optimizer ended, and the gradient check if one was asked for."""
    if result.leader.is_estimator if result.members else result.config.is_estimator:
        return []  # A user's estimator tells nothing of its training.
    evidence, figures = result.evidence, dict(result.evidence.figures)
    error = figures.pop("gradient_check_error", None)
    whose = f" of one member, {kind_in_words(result.leader.model_name)}," if result.members else ""
    whose = whose or " of one fold's model" * bool(curves_caveat(result))
    method = f"{evidence.optimizer.replace('_', ' ')}, {counted(result.features, 'feature')}"
    ending = _ENDINGS.get(evidence.status, evidence.status)
    details = "".join(f", {name.replace('_', ' ')} {value:.4g}" for name, value in figures.items())
    sentences = [
        f"Training{whose} {ending} after {counted(evidence.iterations, 'iteration')} ({method}{details}).",
        f"The final cost J is {evidence.cost_history[-1]:.6g}.",
    ]
    if evidence.status == "stopped_early":  # The model that is kept may be that of an earlier iteration.
        sentences[1] = (
            "More iterations no longer helped on rows that were held out to judge that. On the rows that it "
            f"learned from, the cost J was then {evidence.cost_history[-1]:.6g}."
        )
    if error is not None:
        sentences.append(f"The gradient check passed: it differs from finite differences by {error:.1e}.")
    return sentences


def training_remarks(result: Result, diagnosis: Diagnosis) -> tuple[list[str], list[str]]:
    """What the optimizer had to say, as warnings if the verdict finds trouble too, and else as notes."""
    remarks = list(result.evidence.notes)
    if diagnosis.verdict in ("diverged", "oscillating", "not_converged"):
        return remarks, []
    # Mini-batches never come to rest, so running all their epochs is how they should end.
    return [], [each for each in remarks if not (result.evidence.stochastic and "not converged" in each)]


def curves_caveat(result: Result) -> str:
    if result.members:
        return f"This is of one member alone, {kind_in_words(result.leader.model_name)}."
    bagged = result.config.get("training.bagging") and result.config.get("evaluation.folds")
    return "This is of one fold's model." if bagged else ""
