"""A small cohort on hosts that share no disk, each of which is a folder."""

import genarray
from support.files import run_genarray, write_loader
from support.joint_runs import BASES, run, with_own_workspaces

CHR1 = {"chr1": len(BASES)}
BEGINS = [0, 100, 150]
# Each deletion starts under the one before, from well before the first bound to just after it.
CHAIN = {
    "A": [(20, 1, "A"), (70, 12, "G"), (96, 9, "A")],
    "B": [(79, 11, "C"), (103, 1, "T"), (148, 5, "T")],
    "C": [(88, 10, "A"), (101, 2, "T"), (151, 1, "T"), (180, 1, "G")],
}


def on_hosts(mpirun, hosts, *command):
    """Each rank has its own working directory, and no path leads into another's."""
    ranks = [word for host in hosts for word in [":", "-n", 1, "-wdir", host, *command]]
    return run(*mpirun, *ranks[1:])


def make_hosts(folder, files, how):
    """A folder for each partition, with a loader JSON and the workspace that it names."""
    hosts = [folder / f"partition_{rank}" for rank in range(len(BEGINS))]
    if how == "split":
        genarray.split_files(write_loader(folder, files, CHR1, BEGINS), folder)
    for rank, host in enumerate(hosts):
        if how == "split":
            text = (host / "loader.json").read_text()
            (host / "loader.json").write_text(text.replace(f"{folder}/workspace", "workspace"))
        else:
            rows = {"begins": range(3), "axis": "row"} if how == "rows" else {"begins": BEGINS}
            write_loader(host, files, CHR1, **rows)
        if how == "own workspaces":
            with_own_workspaces(host / "loader.json")
        done = run_genarray("load", "loader.json", "--rank", rank, cwd=host)
        assert done.returncode == 0, done.stderr
        (host / "out").mkdir()
    return hosts
