"""For tests that act as a user with files of their own, without a process for each command."""

import sys

import pytest

from tflower.cli import loading, main, opt
from tflower.cli.shell import run_command
from tflower.dialect import opdefs, plugins
from tflower.kernels.table import KERNELS
from tflower.passes.infra import registry
from tflower.rewrite import composites, gradients
from tflower.rules import catalog


class User:
    def __init__(self, folder, capsys):
        self.folder, self._capsys = folder, capsys

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text)

    def opt(self, *arguments):
        """The status, standard output and standard error."""
        return run_command(lambda: opt.main(arguments)), *self._capsys.readouterr()

    def tflower(self, *arguments):
        return run_command(lambda: main.dispatch(arguments)), *self._capsys.readouterr()


@pytest.fixture
def user(tmp_path, monkeypatch, capsys):
    """Works in a folder of its own. The rules and passes that it loads are forgotten after."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(registry, "_added", {})
    monkeypatch.setattr(catalog, "_added", [])
    monkeypatch.setattr(gradients, "_added", {})
    monkeypatch.setattr(composites, "_composites", {})
    monkeypatch.setattr(opdefs, "_added", {})
    monkeypatch.setattr(loading, "_loaded", {})
    monkeypatch.setattr(plugins, "_loaded", False)
    plugins._universes.cache_clear()
    yield User(tmp_path, capsys)
    plugins._universes.cache_clear()
    for name in opdefs._added:
        KERNELS.forget(name)
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
