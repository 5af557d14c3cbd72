"""What other processes take of the machine, from Linux's /proc."""

import os
from collections import Counter
from pathlib import Path


def cpu_seconds(pid: int) -> float:
    """The CPU time of all of a process's threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident_mb(*pids: int) -> float:
    """The memory that processes hold. A library that several have loaded is there only once."""
    together: Counter[str] = Counter()
    for pid in pids:
        own: Counter[str] = Counter()  # kB, by what they are the pages of
        for line in Path(f"/proc/{pid}/smaps").read_text(errors="replace").splitlines():
            key, *values = line.split()
            if not key.endswith(":"):
                file = " ".join(values[2:4])  # Its device and inode.
            elif key == "Rss:":
                own[file] += int(values[0])
            elif key == "Anonymous:":
                own[file] -= int(values[0])
                own[f"process {pid}"] += int(values[0])
        together |= own
    return together.total() * 1024 / 1e6
