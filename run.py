"""Install WhoDrives into ``.venv`` and run it. Only the Python of .python-version is required.

python run.py [arguments of whodrives]
python run.py test [arguments of pytest]    all the tests
python run.py quick                         the tests, without the slow and the browser ones
python run.py lowest                        the quick tests, at the lowest versions that pyproject.toml allows
python run.py lint
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON_VERSION = (ROOT / ".python-version").read_text(encoding="utf-8").strip()
LINT_COMMANDS = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]
QUICK_TEST_COMMAND = ["pytest", "-n", "auto", "--ignore", "tests/browser", "-m", "not slow"]
TEST_COMMANDS = {
    "test": ["pytest", "-n", "3", "--dist", "worksteal"],
    "quick": QUICK_TEST_COMMAND,
    "lowest": QUICK_TEST_COMMAND,
}


def install_project(environment: Path, extra: str, constraints: str) -> None:
    """Install the project with ``extra``, unless pyproject.toml and ``constraints`` are unchanged."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + constraints.encode()).hexdigest()
    stamp_path = environment / f"installed-{extra or 'app'}"
    if stamp_path.exists() and stamp_path.read_text() == digest:
        return
    print(f"Installing into {environment}. The first time takes a minute or two.", flush=True)
    if not is_usable_environment(environment):
        venv.create(environment, clear=True, with_pip=True, symlinks=os.name != "nt")
    constraints_path = environment / "constraints.txt"
    constraints_path.write_text(constraints, encoding="utf-8")
    requirement = f".[{extra}]" if extra else "."
    command = ["python", "-m", "pip", "install", "--quiet", "-c", str(constraints_path), "-e", requirement]
    run_command(environment, command, ROOT)
    stamp_path.write_text(digest)


def is_usable_environment(environment: Path) -> bool:
    """Return whether the virtual environment has pip and the required Python version."""
    if not get_executable(environment, "pip").exists():
        return False
    return f"version = {PYTHON_VERSION}." in (environment / "pyvenv.cfg").read_text(encoding="utf-8")


def find_python_command() -> list[str]:
    """Return the command that starts the required Python version, or exit if there is none."""
    for command in ([f"python{PYTHON_VERSION}"], ["py", f"-{PYTHON_VERSION}"]):
        if shutil.which(command[0]):
            return command
    sys.exit(
        f"WhoDrives needs Python {PYTHON_VERSION}, as pyGAM installs on no later one. "
        "Install it beside this one."
    )


def read_constraints(*, lowest: bool) -> str:
    """Return constraints.txt or, if ``lowest``, pins at the lower bounds of pyproject.toml."""
    if not lowest:
        return (ROOT / "constraints.txt").read_text(encoding="utf-8")
    import tomllib  # absent from older Pythons, which may start this script

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return "\n".join(requirement.replace(">=", "==") for requirement in project["dependencies"])


def get_executable(environment: Path, name: str) -> Path:
    """Return the path of the executable ``name`` in a virtual environment."""
    return environment / ("Scripts" if os.name == "nt" else "bin") / name


def run_command(environment: Path, command: list[str], working_directory: Path) -> None:
    """Run an executable of the virtual environment, and exit with its status if it fails."""
    executable = get_executable(environment, command[0])
    if exit_status := subprocess.call([executable, *command[1:]], cwd=working_directory):
        sys.exit(exit_status)


def main(arguments: list[str]) -> None:
    """Run the task that the first argument names, or else pass all arguments to ``whodrives``."""
    if not sys.version.startswith(f"{PYTHON_VERSION}."):
        sys.exit(subprocess.call([*find_python_command(), __file__, *arguments]))
    task = arguments[0] if arguments and arguments[0] in (*TEST_COMMANDS, "lint") else ""
    environment = ROOT / (".venv-lowest" if task == "lowest" else ".venv")
    extra = "test" if task in TEST_COMMANDS else task
    install_project(environment, extra, read_constraints(lowest=task == "lowest"))
    if task == "lint":
        for command in LINT_COMMANDS:
            run_command(environment, command, ROOT)
    elif task:
        run_command(environment, [*TEST_COMMANDS[task], *arguments[1:]], ROOT)
    elif os.name == "posix":
        os.execv(get_executable(environment, "whodrives"), ["whodrives", *arguments])
    else:
        run_command(environment, ["whodrives", *arguments], Path.cwd())


if __name__ == "__main__":
    main(sys.argv[1:])
