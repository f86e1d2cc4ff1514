"""The throwaway cluster that scripts/cluster.sh runs the benchmark in, seen from outside SQL."""

import os
import re
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from database import Database

CLUSTER_SH = Path(__file__).resolve().parents[1] / "scripts" / "cluster.sh"
# Walking a process's page tables takes milliseconds, so this costs a few percent of one core.
SECONDS_BETWEEN_SAMPLES = 0.25
# The names under which the server maps its shared buffers.
SHARED_BUFFERS = re.compile(r"/dev/zero|/SYSV|/anon_hugepage")


def _folder() -> Path:
    return Path(os.environ["PGHOST"])


def restart(**settings: str) -> None:
    """Ends every connection. Akin's settings are the given ones, and otherwise the defaults."""
    database = Database()
    database.run("LOAD 'akin'")
    database.run("ALTER SYSTEM RESET ALL")
    for name, value in settings.items():
        database.run(f"ALTER SYSTEM SET akin.{name} = '{value}'")
    control = ["pg_ctl", "-D", f"{_folder()}/data", "-l", f"{_folder()}/log", "-t", "600", "-s"]
    subprocess.run([CLUSTER_SH, "as-owner", *control, "restart"], check=True)


def evict_from_page_cache() -> None:
    """Makes the next read of any table or index go to the disk."""
    for path in (_folder() / "data" / "base").glob("*/*"):
        with suppress(FileNotFoundError, IsADirectoryError), path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def frozen_engine(database: Database) -> Iterator[None]:
    engine = os.pidfd_open(int(database.number("SELECT max(engine_pid) FROM akin_devices")))
    signal.pidfd_send_signal(engine, signal.SIGSTOP)
    try:
        yield
    finally:
        with suppress(ProcessLookupError):  # the worker kills an engine that stays frozen
            signal.pidfd_send_signal(engine, signal.SIGCONT)
        os.close(engine)


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user, system = fields[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _family(pid: str) -> Iterator[str]:
    yield pid
    with suppress(OSError):
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            yield from _family(child)


def _memory_kb(pid: str) -> int:
    """A process's anonymous memory, and its share of what it maps beside the shared buffers."""
    try:
        lines = Path(f"/proc/{pid}/smaps").read_text().splitlines()
    except OSError:  # it has ended
        return 0
    total, counted = 0, ""
    for line in lines:
        name, value, *_ = line.split()
        if not name.endswith(":"):
            is_shared = value.endswith("s") and not SHARED_BUFFERS.search(line)
            counted = "Pss:" if is_shared else "Anonymous:"
        elif name == counted:
            total += int(value)
    return total


def _memory_mb() -> float:
    postmaster = (_folder() / "data" / "postmaster.pid").read_text().split()[0]
    return sum(map(_memory_kb, _family(postmaster))) / 1024


def peak_growth_mb(work: Callable[[], object]) -> float:
    """How far the memory of all the server's processes rose, not counting its shared buffers."""
    before, done = _memory_mb(), threading.Event()

    def watch() -> float:
        peak = before
        while not done.wait(SECONDS_BETWEEN_SAMPLES):
            peak = max(peak, _memory_mb())
        return max(peak, _memory_mb())

    with ThreadPoolExecutor(1) as pool:
        peak = pool.submit(watch)
        try:
            work()
        finally:
            done.set()
        return peak.result() - before
