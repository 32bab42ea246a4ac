"""Runs joint genotyping, on one rank or several, and makes one file of it."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from genarray.core.errors import GenarrayWarning, QueryError
from genarray.export.output import vcf_file
from genarray.fs.locations import Location, backend
from genarray.fs.peers import PeerPath
from genarray.genotyping.destination import Destination
from genarray.genotyping.job import Job
from genarray.genotyping.kept import Keep, KeptPiece
from genarray.genotyping.pieces import Piece, claimed, cut_job, shares_of
from genarray.genotyping.settings import Settings
from genarray.genotyping.summary import JointReport, total_of
from genarray.genotyping.writer import Writer
from genarray.runtime.launcher import World
from genarray.runtime.progress import Progress
from genarray.runtime.team import team_of, world_with_mpi
from genarray.runtime.tuning import MIB, Tuning
from genarray.scan.hosts import Cohort, cohort_of
from genarray.scan.request import Selection
from genarray.scan.shards import piece_of
from genarray.scan.snapshot import Snapshot

_COPY_BYTES = 8 * MIB
_ALONE = World(0, 1, 1)


def joint_genotype(
    open_store: Callable[[], Snapshot],
    tuning: Tuning,
    choose: Callable[[Snapshot], Selection],
    settings: Settings,
    shown_progress: Callable[[str], Progress] = lambda verb: Progress(),
    tell: Callable[[str], object] = lambda message: None,
) -> JointReport | None:
    """The report goes to the process that writes the output."""
    world = (world_with_mpi() if settings.rank is None else None) or _ALONE
    team, report = team_of(world), None
    # The pieces are cleared up after the block, when no rank is using them.
    with ExitStack() as stack, team.together():
        destination = Destination(settings)
        if world.size > team.size and destination.place is None:
            if world.rank:
                return None
            _warn("rank 0 works alone, for want of an output file or of a working mpi4py")
            world = _ALONE
        progress = stack.enter_context(closing(shown_progress("genotyping")))
        cohort = cohort_of(open_store(), team)
        with warnings.catch_warnings() if world.rank else nullcontext():
            if world.rank:  # rank 0 says the same
                warnings.simplefilter("ignore", GenarrayWarning)
            job = Job(cohort.snapshot, tuning, choose(cohort.snapshot), settings)
        if team.rank == 0:
            destination.check(job.snapshot, job.request.samples)
            job.check_inputs()
        if len({*team.allgather(job.digest(destination.format))}) > 1:
            raise QueryError("the ranks were given different stores, options or lists")
        writer = Writer(job, destination.format, team, progress)
        if destination.is_stream and team.size == 1:
            report = _stream(job, writer, destination)
        else:
            run = _Run(job, cohort, writer, destination, world, stack, tell)
            if report := run.in_team() if team.size == world.size else run.apart():
                destination.load(
                    run.joined, job.snapshot, job.request.samples, shown_progress("loading")
                )
    for reason, count in report.lost.items() if report else ():
        sites = "1 site was" if count == 1 else f"{count:,} sites were"
        _warn(f"{sites} left out because {reason}")
    return report


def _stream(job: Job, writer: Writer, destination: Destination) -> JointReport:
    writer.progress.start([""])
    with vcf_file(destination.output, destination.format, False) as file:
        file.write(writer.header)
        report = writer.records(job.request, "", file)
        file.write(writer.ending)
    return report


class _Run:
    """One rank's part in making the pieces and joining them."""

    def __init__(
        self,
        job: Job,
        cohort: Cohort,
        writer: Writer,
        destination: Destination,
        world: World,
        stack: ExitStack,
        tell: Callable[[str], object],
    ) -> None:
        self._job, self._writer, self._destination = job, writer, destination
        self._world, self._team, self._tell = world, writer.team, tell
        self._pieces = cut_job(job, self._team, cohort.holders, world.size)
        self._names = {piece.name for piece in self._pieces}
        self.joined = ""
        """The file that this rank made of the pieces."""
        place = destination.place
        if place is None or (self._team.rank and not place.parent.is_dir()):
            place = Path(stack.enter_context(TemporaryDirectory(prefix="genarray-")), "joint")
        key = job.digest(destination.format, cohort.commits, job.file_stamps())
        self._keep = Keep(place, key, destination.shown)
        self._keep.open()
        stack.push(lambda _, error, __: self._clear_up(error))

    def in_team(self) -> JointReport | None:
        """Rank 0 joins the pieces, fetching those that are not on its own disk."""
        team, keep = self._team, self._keep
        # Rank 0 looks first, since on a shared disk it finds them all.
        finished = self._gathered({} if team.rank else keep.finished(self._names))
        finished |= self._gathered(keep.finished(self._names - finished.keys()))
        if team.rank == 0:
            self._tell_kept(len(finished), len(self._pieces))
        left = (piece for piece in self._pieces if piece.name not in finished)
        shares = shares_of(left, team.size)
        finished |= self._gathered(self._make(shares[team.rank], claimed(shares, team)))
        if team.rank:
            return None
        return self._join({name: each for name, each in finished.items() if each[0].rank})

    def apart(self) -> JointReport | None:
        """For ranks that share only a disk: the last to finish joins the pieces."""
        rank, size, keep = self._world.rank, self._world.size, self._keep
        keep.check_in(rank)
        own = shares_of(self._pieces, size)[rank]
        kept = keep.finished({piece.name for piece in own})
        self._tell_kept(len(kept), len(own))
        left = [piece for piece in own if piece.name not in kept]
        self._make(left, left)
        with keep.checking_out(rank, size, self._names) as is_last:
            if is_last:
                return self._join({})
        self._tell(
            f"as one of {size} ranks (by {self._world.variable}), this process has done its "
            f"share; the last to finish writes {self._destination.shown}, in a folder that all "
            "must share"
        )
        return None

    def _make(self, planned: Sequence[Piece], pieces: Iterable[Piece]) -> dict[str, KeptPiece]:
        job, writer, made = self._job, self._writer, {}
        writer.progress.start([piece.name for piece in planned])
        for piece in pieces:
            request = piece_of(job.request, piece.begin, piece.stop)
            write = partial(writer.records, request, piece.name)
            made[piece.name] = self._keep.add(piece.name, write)
        writer.progress.close()
        return made

    def _gathered(self, own: dict[str, KeptPiece]) -> dict[str, tuple[PeerPath, KeptPiece]]:
        """Every rank's pieces, each with its folder on that rank's host."""
        return {
            name: (PeerPath.of(folder, self._team, rank), kept)
            for rank, (folder, pieces) in enumerate(self._team.allgather((self._keep.folder, own)))
            for name, kept in pieces.items()
        }

    def _join(self, finished: Mapping[str, tuple[Location, KeptPiece]]) -> JointReport:
        """`finished` has those that other ranks can send."""
        here = self._keep.finished(self._names)
        finished = {**finished, **{name: (self._keep.folder, kept) for name, kept in here.items()}}
        if len(finished) < len(self._pieces):
            raise self._keep.gone()

        def chunks() -> Iterable[bytes]:
            yield self._writer.header
            for piece in self._pieces:
                folder, kept = finished[piece.name]
                for start in range(0, kept.size, _COPY_BYTES):
                    stop = min(start + _COPY_BYTES, kept.size)
                    [chunk] = backend(folder).read_ranges(piece.name, [(start, stop)])
                    if len(chunk) < stop - start:
                        raise self._keep.gone()
                    yield chunk
            yield self._writer.ending

        self.joined = self._destination.write(chunks(), self._keep.folder)
        return total_of(finished[piece.name][1].report for piece in self._pieces)

    def _tell_kept(self, kept: int, count: int) -> None:
        if kept:
            self._tell(f"resuming: keeping {kept} of {count} pieces, which an earlier run finished")

    def _clear_up(self, error: BaseException | None) -> None:
        """Once all of a team have stopped."""
        if error is None and (self.joined or self._team.size > 1):
            self._keep.clear()
        elif self._team.was_refused:
            self._keep.discard()
        elif error:
            self._keep.tidy()


def _warn(message: str) -> None:
    warnings.warn(message, GenarrayWarning, stacklevel=4)
