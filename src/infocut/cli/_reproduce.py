"""`infocut reproduce`."""

from pathlib import Path
from typing import Any

import click
import joblib

from infocut.cli import _tables
from infocut.cli._options import checkpoint_option, require_writable, scheduler_option
from infocut.cli._output import deliver, inform, output_options
from infocut.io import read_samples
from infocut.report import METHODS
from infocut.runtime import InputError, on_cluster, require_job_count, require_torch
from infocut.study import paper
from infocut.study.protocols import PRESETS, Job, expected_cost
from infocut.study.run import run_study


@click.command()
@click.option(
    "--preset",
    type=click.Choice(list(PRESETS), case_sensitive=False),
    default="quick",
    help="quick (default) takes minutes, and standard about an hour. full is the paper's whole protocol.",
)
@click.option(
    "--only",
    multiple=True,
    type=click.Choice([*paper.SUBJECTS, "fields", "images"], case_sensitive=False),
    metavar="NAME",
    help=f"Run only these: fields, images, {', '.join(paper.SUBJECTS)}. Repeat it for several.",
)
@click.option("--mnist", multiple=True, metavar="FILE", help="Read MNIST from files, in place of the download.")
@click.option("--cifar10", multiple=True, metavar="FILE", help="Read CIFAR-10 from files, in place of the download.")
@click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="reproduction",
    help="For report.html, result.json and the figures (default: reproduction).",
)
@click.option("--dry-run", is_flag=True, help="Print the expected cost, and stop.")
@_tables.seed_option
@_tables.jobs_option
@checkpoint_option
@scheduler_option
@output_options
def reproduce(preset: str, only: tuple[str, ...], folder: Path, **options: Any) -> None:
    """Run the study of Convy, Huggins, Liao and Whaley (2022) again, and redraw its figures 2 to 10."""
    from infocut.report.study_figures import figure_paths, write_figures

    groups = {"fields": tuple(paper.PEAKS), "images": tuple(paper.IMAGES)}
    names = {name for each in only or groups for name in groups.get(each, [each])}
    jobs = [job for job in PRESETS[preset] if job.subject in names]
    require_job_count(options["jobs"])
    with on_cluster(options["scheduler"]) as client:
        n_workers = max(1, sum(client.nthreads().values())) if client else joblib.effective_n_jobs(options["jobs"])
        cost = f"Expected cost: {expected_cost(jobs, n_workers)}"
        if options["dry_run"]:
            click.echo(cost, err=options["as_json"])
            return
        inform(cost)
        if not client:
            require_torch()
        images = {name: read_samples(options[name] or name, crop=paper.SIDE) for name in paper.IMAGES if name in names}
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder} cannot be made: {error.strerror}.") from None
        options |= {"report": folder / "report.html", "output": options["output"] or folder / "result.json"}
        require_writable([options["output"], options["report"], *figure_paths(folder).values()], options)
        result = run_study(
            preset,
            jobs,
            images,
            seed=options["seed"],
            n_jobs=options["jobs"],
            folder=options["checkpoint"],
            announce=_announce,
        )
    deliver(result, {**options, "figures": folder}, figures=lambda path: write_figures(result, path))


def _announce(job: Job) -> None:
    samples = f", {job.n_samples:,} samples" if job.subject in paper.PEAKS else ""
    inform(f"{job.subject}{samples}: {METHODS[job.method].lower()}", err=True)
