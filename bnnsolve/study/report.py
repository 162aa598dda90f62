"""What a study leaves on disk: report.pdf, the plots, results.json and the networks."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from bnnsolve import __version__
from bnnsolve.files import write_atomically, write_json
from bnnsolve.report.style import fonts_for, png_of
from bnnsolve.runs.job import Job
from bnnsolve.runs.recording import Recorder
from bnnsolve.study import prose
from bnnsolve.study.conduct import Study
from bnnsolve.study.pages import Pages
from bnnsolve.study.plots import PLOTS

FORMAT = 1
PLOTS_ON_A_PAGE = 2


def write_study(study: Study, out: Path, command: str) -> None:
    for name, network in study.networks.items():
        network.write(out / f"{name}.json")
    for stale in ("binary.txt", "binary.json"):
        (out / stale).unlink(missing_ok=True)
    if study.binary:
        data, examples = study.data, study.binary.examples
        job = Job(data.source, data.table, examples, holdout=1 - len(examples) / len(data.table))
        Recorder(job, out / "binary.txt", command).finish(study.binary)
    write_json(out / "results.json", results(study))
    with matplotlib.style.context(["default", {"font.size": 8, "axes.titlesize": 10}]):
        for plot in PLOTS:
            figure = Figure((8, 3.6), layout="constrained")
            plot.draw(figure.add_subplot(), study)
            write_atomically(out / plot.file, png_of(figure))
        write_atomically(out / "report.pdf", report(study))


def report(study: Study) -> bytes:
    title = f"Backpropagation and regularisation on {prose.shorten(study.data.source.path.name)}"
    about_the_data = prose.on_the_data(study)
    pages = Pages(*fonts_for(title + about_the_data))
    pages.new_page()
    pages.heading(title, 14)
    pages.heading("The data set")
    pages.paragraph(about_the_data)
    pages.heading("The network")
    pages.paragraph(prose.on_the_network(study))
    for number, plot in enumerate(PLOTS):
        if number == PLOTS_ON_A_PAGE:
            pages.new_page()
        plot.draw(pages.axes(sharing=PLOTS_ON_A_PAGE - number % PLOTS_ON_A_PAGE), study)
        pages.paragraph(plot.comment(study))
    pages.new_page()
    pages.heading("Results")
    pages.table(prose.results_table(study))
    pages.paragraph(prose.on_the_table(study), 8)
    pages.heading("Conclusion")
    for paragraph in prose.conclusion(study):
        pages.paragraph(paragraph)
    # Type 42 keeps text searchable, but only type 3 embeds every kind of fallback font.
    with matplotlib.rc_context({"pdf.fonttype": 42 if len(pages.families) == 1 else 3}):
        return pages.pdf()


def results(study: Study) -> dict[str, Any]:
    data, rows = study.data, study.data.training
    models: dict[str, dict[str, Any]] = {
        name: {
            "test_error": score.test_error,
            "normalised_loss": score.normalised_loss,
            "bits": score.bits,
        }
        for name, score in study.scores.items()
    }
    for name, candidate in study.candidates.items():
        models[name] |= {
            "file": f"{name}.json",
            "validation_error": candidate.validation_error,
            "epochs": candidate.run.epochs,
        }
        if candidate.search:
            models[name] |= {
                "lambda": candidate.strength,
                "search": [p._asdict() for p in candidate.search],
            }
    models["early_stopping"]["freezing_epoch"] = study.candidates[
        "early_stopping"
    ].run.freezing_epoch
    return {
        "format": FORMAT,
        "bnnsolve": __version__,
        "data": {
            "file": data.source.path.name,
            "sha256": data.source.sha256,
            "test_file": data.test_source.path.name if data.test_source else None,
            "label": rows.encoder.label,
            "learning_rows": len(rows.learning),
            "validation_rows": len(rows.validation),
            "test_rows": len(data.test),
        },
        "settings": asdict(study.settings),
        "networks": {name: models[name] for name in study.networks},
        "baselines": {
            name: {"model": study.scores[name].title, **models[name]}
            for name in models
            if name not in study.networks
        },
        "chosen": study.chosen,
        "overfits": prose.overfits(study),
        "comparison": {
            "winner": study.winner,
            "leader": study.leader,
            "behind_by": {name: gap._asdict() for name, gap in study.differences.items()},
        },
    }
