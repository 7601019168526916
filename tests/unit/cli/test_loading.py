"""`--load FILE.py`."""

import pytest
from user_code import user as user

PROGRAM = "func.func @main() {\n  return\n}\n"
PASS = """\
from dataclasses import dataclass
from tflower import Pass
print("loaded")

@dataclass(frozen=True)
class Greet(Pass):
    "Say hello."
    name = "greet"

    def run(self, module):
        print("hello")
"""


def test_a_file_is_loaded_once_and_before_pass_names_are_resolved(user):
    user.write("mine.py", PASS)
    user.write("p.mlir", PROGRAM)
    status, output, _ = user.opt("--greet", "p.mlir", "--load", "mine.py", "-load=./mine.py")
    assert status == 0
    assert output.startswith("loaded\nhello\n")
    assert "--greet\n      Say hello." in user.opt("--help", "--load=mine.py")[1]


def test_a_file_may_import_one_beside_it_that_is_loaded_too(user):
    user.write("ours/greeting.py", PASS)
    user.write("ours/more.py", "import greeting\n")
    status, output, _ = user.opt("--load=ours/more.py", "--load=ours/greeting.py", "--help")
    assert (status, output.count("loaded\n")) == (0, 1)
    assert "--greet" in output


def test_a_file_does_not_replace_a_module_of_the_same_name(user):
    user.write("json.py", "dumps = None\n")
    assert user.opt("--load=json.py", "--version")[0] == 0
    assert __import__("json").dumps is not None


@pytest.mark.parametrize(
    ("code", "arguments", "message"),
    [
        ("", ["--load=absent.py"], "error: cannot load absent.py: No such file"),
        ("", ["--load"], "error: --load needs a Python file"),
        ("x = 1\n1 / 0\n", ["--load=f.py"], "f.py:2:1: error: ZeroDivisionError"),
        ("import sys\nsys.exit(0)\n", ["--load=f.py"], "f.py:2:1: error: SystemExit"),
        (PASS.replace('name = "greet"', ""), ["--load=f.py"], "error: the pass Greet"),
    ],
)
def test_a_fault_is_a_message_in_both_commands(user, code, arguments, message):
    user.write("f.py", code)
    for status, _, errors in (user.opt(*arguments), user.tflower("check", *arguments)):
        assert status == 1
        assert errors.startswith(message)
