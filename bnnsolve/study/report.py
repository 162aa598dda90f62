"""Write what a study leaves on disk: report.pdf, the plots, results.json and the networks."""

from pathlib import Path
from typing import Any

from bnnsolve import __version__
from bnnsolve.files import json_bytes, written_together
from bnnsolve.runs.recording import stored_model
from bnnsolve.study import prose
from bnnsolve.study.conduct import Score, Study
from bnnsolve.study.pdf import report_pdf
from bnnsolve.study.plots import PLOTS
from bnnsolve.study.results import FORMAT, Comparison, Data, Results, TestedBaseline, TestedNetwork


def write_study(study: Study, out: Path, command: str) -> None:
    """Write all the files of a study into a folder, in place of an earlier study's."""
    pictures = [plot.png(study) for plot in PLOTS]
    files = {f"{name}.json": json_bytes(each.as_file()) for name, each in study.networks.items()}
    files |= {plot.file: picture for plot, picture in zip(PLOTS, pictures, strict=True)}
    files |= {"results.json": json_bytes(results(study)), "report.pdf": report_pdf(study, pictures)}
    # A full disk must not leave one study's networks beside another's report.
    with written_together({out / name: content for name, content in files.items()}):
        if study.yardstick:
            stored_model(study.yardstick, command).write(out / "binary.txt")
        else:
            for stale in ("binary.txt", "binary.json"):
                (out / stale).unlink(missing_ok=True)


def results(study: Study) -> Results:
    """Return the content of results.json."""
    data, rows = study.data, study.data.training
    networks = {
        name: TestedNetwork(
            **_tested(study.scores[name]),
            file=f"{name}.json",
            validation_error=candidate.validation_error,
            mean_validation_error=candidate.mean_validation_error,
            epochs=candidate.run.epochs,
            freezing_epoch=candidate.run.freezing_epoch if name == "early_stopping" else None,
            strength=candidate.strength,
            search=list(candidate.search),
        )
        for name, candidate in study.candidates.items()
    }
    return Results(
        format=FORMAT,
        bnnsolve=__version__,
        data=Data(
            file=data.source.name,
            sha256=data.source.sha256,
            test_file=data.test_source.name if data.test_source else None,
            label=rows.encoder.label,
            learning_rows=len(rows.learning),
            validation_rows=len(rows.validation),
            test_rows=len(data.test),
        ),
        settings=study.settings,
        networks=networks,
        baselines={
            name: TestedBaseline(**_tested(score), model=score.title)
            for name, score in study.scores.items()
            if name not in networks
        },
        chosen=study.chosen,
        overfits=prose.overfits(study),
        comparison=Comparison(study.winner, study.leader, study.differences),
    )


def _tested(score: Score) -> dict[str, Any]:
    return {
        "test_error": score.test_error,
        "normalised_loss": score.normalised_loss,
        "bits": 8 * score.bytes,
        "bytes": score.bytes,
    }
