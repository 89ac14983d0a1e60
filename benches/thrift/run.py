"""Measures what four jobs cost, by replaying a model's kept replies against a build of orchestrator."""

from __future__ import annotations

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import pages
import table
from cost import Charge
from failure import Failure
from jobs import JOBS, Job
from loopback import Response, serving
from owner import Owner
from placeholders import Placeholders
from provider import Provider
from replies import Recorder, Replayer, Source


def measure(binary: Path, job: Job, source: Source, scratch: Path) -> list[Charge]:
    """Takes one job through a fresh home, and returns the charge for each model call."""
    owner = Owner(binary, scratch)
    with serving(lambda path, _: Response.page(pages.at(path))) as site:
        placeholders = Placeholders(scratch, site, has_commits=job.repository is not None)
        provider = Provider(source, placeholders, owner.home)
        with serving(provider.respond) as address:
            owner.set_up(job, f"http://{address}", site)
            try:
                owner.see_through(job, site)
            finally:
                # A request that got no reply is the cause of whatever else went wrong.
                provider.raise_first_fault()
    source.finish()
    return provider.charges


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the build to measure")
    parser.add_argument("replies", type=Path, help="the folder with a JOB.jsonl for each job")
    parser.add_argument("jobs", nargs="*", metavar="job", help=f"any of {', '.join(JOBS)}; all by default")
    parser.add_argument("--record", metavar="URL", help="keep the replies of the Messages API at this loopback address")
    parser.add_argument("--keep", action="store_true", help="keep each job's home, as is done after a failure")
    given = parser.parse_intermixed_args()
    for name in given.jobs:
        if name not in JOBS:
            parser.error(f"there is no job {name}; choose from {', '.join(JOBS)}")
    if not given.binary.is_file():
        parser.error(f"there is no file {given.binary}")
    return given


def main() -> None:
    given = arguments()
    charges = {}
    for name in given.jobs or JOBS:
        path = given.replies / f"{name}.jsonl"
        try:
            source = Recorder(path, given.record) if given.record else Replayer(path)
        except Failure as failure:
            sys.exit(f"{name}: {failure}")
        scratch = Path(tempfile.mkdtemp(prefix="thrift-")).resolve()
        try:
            charges[name] = measure(given.binary.resolve(), JOBS[name], source, scratch)
        except Failure as failure:
            sys.exit(f"{name}: {failure}\nIts home is kept in {scratch}.")
        if given.keep:
            print(f"{name}: its home is kept in {scratch}.", file=sys.stderr)
        else:
            shutil.rmtree(scratch)
    print(table.render(charges))


if __name__ == "__main__":
    main()
