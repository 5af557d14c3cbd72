"""What a suite leaves behind: JUnit XML for a CI server, and a page for people."""

import re
from collections import Counter
from dataclasses import replace
from html import escape
from pathlib import Path
from xml.etree import ElementTree

from g1_model.errors import InputError, MotionBricksError
from g1_model.files import replacing
from motionbricks_scenarios.plots import plot_run
from motionbricks_scenarios.run import Run
from motionbricks_scenarios.scores import summary
from motionbricks_scenarios.suite import Result

PAGE, JUNIT = "index.html", "junit.xml"
FILM_BEFORE, FILM_AFTER = 6.0, 2.0  # s around a scenario's first failure
_OWN_FILE = re.compile(rf"{PAGE}|{JUNIT}|scenario-\d+\.(png|mp4|npz)")
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_TITLE = "<title>Simulation tests</title>"
_HEAD = f"""<!doctype html>
<html lang="en"><meta charset="utf-8">{_TITLE}
<meta name="viewport" content="width=device-width">
<style>
body {{ font: 15px/1.45 system-ui, sans-serif; max-width: 66em; margin: 2em auto; padding: 0 1em }}
section {{ border-top: 1px solid #ccc; margin-top: 2em }}
td, th {{ text-align: left; padding: 2px 20px 2px 0; vertical-align: top }}
img, video {{ max-width: 100% }}
pre {{ white-space: pre-wrap }}
.passed {{ color: #1b6e20 }} .failed, .error {{ color: #c62828; font-weight: 600 }}
</style>
"""


class Report:
    """Takes results one by one, so that only one run is in memory.

    Args:
        folder: Where it goes. An earlier report there is removed, and other files are left.
        settings: What the runs share, such as tracker and seed.
        film: Whether each failure gets a video.

    Attributes:
        counts: How many scenarios have each verdict.
    """

    def __init__(self, folder: Path, settings: dict[str, str], film: bool = True) -> None:
        self.counts: Counter[str] = Counter()
        self._folder, self._settings, self._film = folder, settings, film
        self._cases: list[ElementTree.Element] = []
        self._entries: list[tuple[bool, str, str]] = []  # Whether it passed; its row and section.
        self._seconds = 0.0
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if (folder / PAGE).exists() and _TITLE.encode() not in (folder / PAGE).read_bytes():
                raise InputError(f"{folder / PAGE} is not a report's; choose another folder")
            for file in folder.iterdir():
                if _OWN_FILE.fullmatch(file.name):
                    file.unlink()
        except OSError as error:
            raise InputError(f"cannot write a report in {folder}: {error.strerror}") from error

    @property
    def tally(self) -> str:
        """Such as "3 passed, 1 failed"."""
        verdicts = [verdict for verdict in ("passed", "failed", "error") if self.counts[verdict]]
        return ", ".join(f"{self.counts[verdict]} {verdict}" for verdict in verdicts)

    def add(self, result: Result) -> None:
        """Write a result's plot and, if it failed, its run and its video."""
        self.counts[result.verdict] += 1
        self._seconds += result.seconds
        self._cases.append(_test_case(result))
        stem, name = f"scenario-{len(self._cases)}", escape(result.name)
        verdict = f'<span class="{result.verdict}">{result.verdict}</span>'
        row = f'<tr><td><a href="#{stem}">{name}</a><td>{verdict}'
        section = f'<section id="{stem}"><h2>{name}: {verdict}</h2>{self._details(result, stem)}'
        self._entries.append((result.verdict == "passed", row, section + "</section>"))

    def write(self) -> None:
        """Write the page, with failures first, and the XML."""
        entries = sorted(self._entries, key=lambda entry: entry[0])
        settings = "; ".join(f"{name}: {value}" for name, value in self._settings.items())
        lines = [
            f"{_HEAD}<h1>Simulation tests: {self.tally}</h1><p>{escape(settings)}</p><table>",
            *(row for _, row, _ in entries),
            "</table>",
            *(section for _, _, section in entries),
        ]
        for name, text in ((PAGE, "\n".join(lines)), (JUNIT, self._junit())):
            with replacing(self._folder / name) as partial:
                partial.write_text(_NOT_XML.sub("\ufffd", text) + "\n", encoding="utf-8")

    def _details(self, result: Result, stem: str) -> str:
        if result.run is None or result.scenario is None:
            return f"<pre>{escape(result.error)}</pre>"
        times = [check.time for check in result.failures]
        plot_run(result.scenario, result.run, self._folder / f"{stem}.png", times)
        rows = "".join(
            f'<tr class="{"passed" if check.passed else "failed"}">'
            f"<td>{'✓' if check.passed else '✗'} {escape(check.name)}"
            f"<td>{escape(check.expected)}<td>{escape(check.found)}"
            for check in result.checks
        )
        details = (
            f"<table><tr><th>Check<th>Expected<th>Found{rows}</table>"
            f'<pre>{escape(summary(result.run))}</pre><img src="{stem}.png" alt="Plots of the run">'
        )
        if times:
            result.run.save(self._folder / f"{stem}.npz")
            details += f'<p><a href="{stem}.npz">The whole run</a>, as a motion file.</p>'
            details += self._video(result.run, min(times), stem) if self._film else ""
        return details

    def _video(self, run: Run, time: float, stem: str) -> str:
        start, stop = max(time - FILM_BEFORE, 0), min(time + FILM_AFTER, run.duration)
        frames = slice(round(start * run.fps), round(stop * run.fps) + 1)
        part = replace(run, qpos=run.qpos[frames], scenery=run.scenery and run.scenery[frames])
        try:
            part.write_video(self._folder / f"{stem}.mp4")
        except MotionBricksError as error:  # The verdicts matter more than the pictures.
            return f'<p class="error">No video: {escape(str(error))}</p>'
        return (
            f"<p>The run from {start:.1f} to {stop:.1f} s:</p>"
            f'<video src="{stem}.mp4" controls muted></video>'
        )

    def _junit(self) -> str:
        totals = {
            "name": "motionbricks",
            "tests": str(len(self._cases)),
            "failures": str(self.counts["failed"]),
            "errors": str(self.counts["error"]),
            "time": f"{self._seconds:.3f}",
        }
        root = ElementTree.Element("testsuites", totals)
        suite = ElementTree.SubElement(root, "testsuite", totals)
        properties = ElementTree.SubElement(suite, "properties")
        for name, value in self._settings.items():
            ElementTree.SubElement(properties, "property", name=name, value=value)
        suite.extend(self._cases)
        ElementTree.indent(root)
        return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "unicode")


def _test_case(result: Result) -> ElementTree.Element:
    case = ElementTree.Element(
        "testcase", classname="scenarios", name=result.name, time=f"{result.seconds:.3f}"
    )
    if problems := result.error.splitlines() or list(map(str, result.failures)):
        kind, message = ("error", problems[-1]) if result.error else ("failure", problems[0])
        ElementTree.SubElement(case, kind, message=message).text = "\n".join(problems)
    if result.run:
        lines = [summary(result.run), *map(str, result.checks)]
        ElementTree.SubElement(case, "system-out").text = "\n".join(lines)
    return case
