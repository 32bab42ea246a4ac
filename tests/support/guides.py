"""Runs the command blocks of a page of the manual. CONTRIBUTING.md describes the markup."""

import doctest
import json
import os
import re
import subprocess
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from signal import SIGKILL
from typing import NamedTuple

RUN = {"console", "pycon", "sh", "python"}
SHOWN = {"json", "text", "sql", "yaml", "toml"}
PIECE = re.compile(
    r"^ *<!-- (?P<directive>file|setup|needs|fixture|not run): (?P<value>.*?) -->$"
    r"|^(?P<indent> *)```(?P<language>\w*)\n(?P<code>.*?)^(?P=indent)```$",
    re.M | re.S,
)
STEP = re.compile(r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", re.M)
PROGRESS = re.compile(r"^genarray: (rank \d+: )?\d+%.*\n", re.M)
# Hands the shell's folder and exported variables on to the next block.
KEEP_STATE = """trap '"{python}" -ISc "import json, os; json.dump([os.getcwd(), dict(os.environ)], \
open(\\"{state}\\", \\"w\\"))"' EXIT\n"""


class Mismatch(NamedTuple):
    line: int
    command: str
    shown: str
    printed: str


def matches(shown, printed):
    """`...` stands for any text, and a run of blanks for any other."""

    def plain(text):
        return "\n".join(" ".join(line.split()) for line in text.strip().splitlines())

    return doctest.OutputChecker().check_output(plain(shown), plain(printed), doctest.ELLIPSIS)


def directives(text, name):
    return [each["value"] for each in PIECE.finditer(text) if each["directive"] == name]


class Page:
    """Runs in the working directory, with the environment of the moment."""

    def __init__(self, scratch):
        self.scratch, self.names, self.mismatches = Path(scratch), {"__name__": "__main__"}, []
        self.groups, self.line = [], 0

    def run(self, text):
        """The text, with the real output wherever it shows another."""
        self.text, self.waiting, environment = text, None, dict(os.environ)
        try:
            return PIECE.sub(self.piece, text)
        finally:
            for group in self.groups:  # servers that the page left in the background
                with suppress(ProcessLookupError):
                    os.killpg(group, SIGKILL)
            set_environment(environment)

    def piece(self, found):
        self.line = self.text.count("\n", 0, found.start()) + 1
        if found["directive"] == "setup":
            self.succeed(found["value"])
        elif found["directive"] in ("file", "not run"):
            self.waiting = found
        if found["directive"]:
            return found[0]
        indent, language, before = found["indent"], found["language"], self.waiting
        code, self.waiting = re.sub(f"(?m)^{indent}", "", found["code"]), None
        if before and before["directive"] == "file":
            Path(before["value"]).parent.mkdir(parents=True, exist_ok=True)
            Path(before["value"]).write_text(code)
        if before or language in SHOWN:
            return found[0]
        assert language in RUN, f"line {self.line}: the language must be one of {RUN | SHOWN}"
        code = re.sub("(?m)^(?=.)", indent, getattr(self, language)(code))
        return f"{indent}```{language}\n{code}{indent}```"

    def shell(self, command):
        state, output = self.scratch / "state.json", self.scratch / f"{len(self.groups)}.out"
        script = KEEP_STATE.format(python=sys.executable, state=state) + command
        # A file, since a pipe would stay open while a background job runs.
        with output.open("a") as file:
            process = subprocess.Popen(
                ["bash", "-ec", script],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        self.groups.append(process.pid)
        status = process.wait(timeout=300)
        folder, environment = json.loads(state.read_text())
        os.chdir(folder)
        set_environment(environment | {"SHLVL": "1"})
        return status, PROGRESS.sub("", output.read_text())

    def succeed(self, command, shown=""):
        status, printed = self.shell(command)
        should_fail = re.search(r"genarray[\w :]*: error", shown)
        assert not status or should_fail, f"line {self.line}: {command}\n{printed}"
        # In a pipeline, only the last command's status counts.
        assert "genarray: error" not in printed or should_fail, f"{command}\n{printed}"
        return printed

    def compare(self, command, shown, printed):
        if matches(shown, printed):
            return shown
        self.mismatches.append(Mismatch(self.line, command, shown, printed))
        return "".join(f"{line.rstrip()}\n" for line in printed.splitlines())

    def sh(self, code):
        self.succeed(code)
        return code

    def console(self, code):
        assert code.startswith("$ "), f"line {self.line}: a console block starts with a command"
        return "".join(
            f"$ {command}{self.compare(command, shown, self.succeed(command, shown))}"
            for command, shown in STEP.findall(code)
        )

    def python(self, code):
        exec(compile(code, f"the block at line {self.line}", "exec"), self.names)
        return code

    def pycon(self, code):
        test = doctest.DocTestParser().get_doctest(code, {}, "block", None, 0)
        assert test.examples, f"line {self.line}: a pycon block needs >>>"
        test.globs, runner, lines = self.names, Recorder(), code.splitlines(keepends=True)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            runner.run(test, clear_globs=False)
        for example, printed in reversed(runner.failed):
            start = example.lineno + example.source.count("\n")
            shown = example.want.replace("<BLANKLINE>", "")
            if (real := self.compare(example.source, shown, printed)) != shown:
                lines[start : start + shown.count("\n")] = [
                    re.sub("(?m)^\n", "<BLANKLINE>\n", real)
                ]
        return "".join(lines)


class Recorder(doctest.DocTestRunner):
    def __init__(self):
        super().__init__(verbose=False, optionflags=doctest.ELLIPSIS)
        self.failed = []

    def report_failure(self, out, test, example, got):
        self.failed.append((example, got))

    def report_unexpected_exception(self, out, test, example, exc_info):
        raise AssertionError(f"{example.source} raised") from exc_info[1]


def set_environment(variables):
    os.environ.clear()
    os.environ.update(variables)
