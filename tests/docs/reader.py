"""Follows a page as its reader would, in a folder that holds the example shop.

A block's language says what is done with it:

- `console`: each `$` command runs, and must print what is shown after it, if anything is.
- `python` runs, and `pycon` runs as a doctest.
- `toml` must be a configuration that fits the shop. If it opens with `# NAME.toml`, it is saved.
- `sh` is not run: it needs another machine or a long time, or repeats the tutorial. The options of
  its `alsobought` commands are checked.

In shown output, `...` stands for anything. Times and ids of snapshots may differ, and so may a
score's last digits: the ranker's taste vectors are rounded differently on different processors.
"""

import doctest
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import typer
from typer.testing import CliRunner

from alsobought.cli.main import app
from alsobought.config import parse_config
from alsobought.data import load_dataset
from alsobought.errors import AlsoboughtError
from tests.server.processes import announced_addresses, serve

DEFAULT_ADDRESSES = "127.0.0.1:50051", "127.0.0.1:8080"
UNSTABLE = re.compile(
    r"\d{8}T\d{6}Z-\w+|(?<=\"micros\":) ?\d+|[\d,.]+ (?:µs|ms|s|kB|MB)\b"
    r'|(?<="response_id":) ?"[\w…-]+"'
    r"|\d{4}-\d\d-\d\d[T ]\d\d:\d\d\S*"
)


SCORE = re.compile(r"\b0\.\d{4,}")


def matches(shown, printed):
    def as_shown(found):
        errors = {text: abs(float(text) - float(found[0])) for text in SCORE.findall(shown)}
        nearest = min(errors, key=errors.get, default=None)
        return nearest if nearest and errors[nearest] < 0.003 * float(nearest) else found[0]

    def stable(text):
        return re.sub(r"\s", "", UNSTABLE.sub("?", text))

    parts = (re.escape(stable(part)) for part in shown.split("..."))
    return re.fullmatch(".*".join(parts), stable(SCORE.sub(as_shown, printed)))


def commands_in(block):
    """Each command, which goes on after a backslash or inside quotes, and its shown output."""
    return re.findall(r"^\$ ((?:'[^']*'|\\\n|.)*\n)((?:(?!\$ ).*\n)*)", block, re.MULTILINE)


class Reader:
    def __init__(self, stack):
        self._stack, self._names, self._addresses = stack, {}, {}

    def follow(self, language, block):
        if language not in ("text", "json", "html", "promql", "css", "js", "liquid", "php"):
            getattr(self, f"_{language}")(block)

    def run(self, command):
        words = shlex.split(command.replace("\\\n", ""), comments=True)
        if words[:2] == ["alsobought", "serve"]:
            return self._serve(*words[2:])
        words = [self._on_our_server(word) for word in words]
        if words[0] == "alsobought":
            # In this process, since starting one takes a second.
            result = CliRunner().invoke(app, words[1:], env={"COLUMNS": "100"})
            if isinstance(result.exception, AlsoboughtError):
                return result.exit_code, f"{result.output}Error: {result.exception}\n"
            return result.exit_code, result.output + repr(result.exception) * result.exit_code
        script = re.sub(r"\bpython\b", sys.executable, self._on_our_server(command))
        script = re.sub(r"^curl", "curl --silent --fail-with-body", script)
        done = subprocess.run(script, shell=True, capture_output=True, text=True, timeout=60)
        return done.returncode, done.stdout + done.stderr

    def _serve(self, option, store, *options):
        assert option == "--store"
        process = self._stack.enter_context(serve(store, *options))
        self._addresses = dict(zip(DEFAULT_ADDRESSES, announced_addresses(process), strict=True))
        return 0, ""

    def _on_our_server(self, text):
        """A page that has started no server fails here, and calls nobody else's."""
        return re.sub(r"127\.0\.0\.1:[1-9]\d*", lambda found: self._addresses[found[0]], text)

    def _console(self, block):
        assert block.startswith("$ ")
        for command, shown in commands_in(block):
            status, printed = self.run(command)
            assert (status != 0) == ("Error" in shown), f"$ {command}{printed}"
            assert not shown or matches(shown, printed), f"$ {command}{printed}"

    def _sh(self, block):
        program = typer.main.get_command(app)
        for line in re.findall(r"^alsobought (.*)", block.replace("\\\n", ""), re.MULTILINE):
            name, *arguments = shlex.split(line, comments=True)
            program.commands[name].make_context(name, arguments)

    def _python(self, block):
        exec(self._on_our_server(block), self._names)

    def _pycon(self, block):
        text, report = self._on_our_server(block), []
        test = doctest.DocTestParser().get_doctest(text, self._names, "example", None, 0)
        runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
        outcome = runner.run(test, out=report.append, clear_globs=False)
        self._names = test.globs
        assert outcome.attempted
        assert not outcome.failed, "".join(report)

    def _toml(self, block):
        load_dataset("orders.csv", "products.csv", parse_config(tomllib.loads(block)))
        if name := re.match(r"# (\S+\.toml)\n", block):
            Path(name[1]).write_text(block, encoding="utf-8")
