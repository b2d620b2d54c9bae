"""Plays the CI recipes on a firmware for two boards: a push to main, and then a pull request.

Each job gets a fresh clone. Its own commands run as they are written, less those that install
tools. Copies of folders stand in for the services' caches and artifacts.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from commands import EXAMPLES

RECIPES = EXAMPLES / "ci"
INSTALLS = re.compile(r"apt-get|rustup|pip install")
IDENTITY = {f"GIT_{who}_{what}": "ci@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
MAKEFILE = """build/%.elf: main.c startup.c
\tmkdir -p build && echo $@ >>{folder}/links
\tarm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -Os -g -ffreestanding -nostdlib -T link.ld $^ -o $@
"""
BUDGETS = """[image."app-{board}"]
matrix.board = ["f103", "f405"]
build = ["make", "-s", "build/{board}.elf"]
elf = "build/{board}.elf"
linker-script = "link.ld"
regions.FLASH = { max = "8K", warn = "2K" }

[image.app-f103]
regions.FLASH.max = "2K"
"""


@dataclass
class Pipeline:
    """One run of a recipe. `is_request` is false for a push to main."""

    folder: Path
    is_request: bool
    artifacts: Path = field(init=False)

    def __post_init__(self) -> None:
        self.artifacts = Path(tempfile.mkdtemp(dir=self.folder))
        (self.folder / "links").write_text("")

    @property
    def clone(self) -> Path:
        return self.folder / "clone"

    def check_out(self) -> None:
        shutil.rmtree(self.clone, ignore_errors=True)
        shell(self.folder, f"git clone -q -b {'request' if self.is_request else 'main'} origin clone")

    def run(self, script: str, variables: dict[str, str]) -> int:
        script = script.replace("cargo xtask size-check", "size-check")
        command = ["bash", "-e", "-c", script]
        return subprocess.run(command, cwd=self.clone, env=os.environ | variables, stdout=subprocess.DEVNULL).returncode

    def links(self) -> int:
        return len((self.folder / "links").read_text().splitlines())

    def keep(self, patterns: list[str]) -> None:
        for path in (path for pattern in patterns for path in self.clone.glob(pattern)):
            copy(path, self.artifacts / path.name)


def shell(folder: Path, script: str) -> None:
    subprocess.run(script, shell=True, cwd=folder, env=os.environ | IDENTITY, check=True)


def copy(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, target, dirs_exist_ok=True)
    elif source.exists():
        shutil.copy(source, target)


def make_origin(folder: Path) -> None:
    """Two commits on main, and a request that is merged into it and takes one board over its budget."""
    origin = folder / "origin"
    shutil.copytree(EXAMPLES / "cortex-m4", origin, ignore=shutil.ignore_patterns("*.elf"))
    files = {"Makefile": MAKEFILE.format(folder=folder), "budgets.toml": BUDGETS, ".gitignore": "build\n"}
    for name, text in files.items():
        (origin / name).write_text(text)
    shell(origin, """set -e
        git init -q -b main && git add . && git commit -qm start
        echo 'const char logo[100] = {1};' >>main.c && git commit -qam logo
        git switch -qc topic && echo 'const char font[3000] = {1};' >>main.c && git commit -qam font
        git switch -qc request main && git merge -q --no-ff -m merge topic""")


def play_github(pipeline: Pipeline, recipe: str) -> int:
    """Returns the status of the last job that has commands."""
    status = 0
    for job in yaml.safe_load((RECIPES / "github" / recipe).read_text())["jobs"].values():
        if any("run" in step for step in job["steps"]):
            for image in job.get("strategy", {}).get("matrix", {}).get("image", [""]):
                status = play_github_job(pipeline, job["steps"], image)
    return status


def play_github_job(pipeline: Pipeline, steps: list[dict[str, Any]], image: str) -> int:
    expressions = {"matrix.image": image, "github.event.merge_group.base_sha || 'HEAD^'": "HEAD^"}

    def filled(text: str) -> str:
        return re.sub(r"\$\{\{ (.*?) }}", lambda found: expressions[found[1]], text)

    pipeline.check_out()
    status, cache = 0, pipeline.folder / f"cache-{image}"
    for step in steps:
        action, inputs = step.get("uses", "").split("@")[0], step.get("with", {})
        if "run" in step and not INSTALLS.search(step["run"]) and status == 0:
            status = pipeline.run(step["run"], {name: filled(value) for name, value in step.get("env", {}).items()})
        elif action == "actions/cache/restore":
            copy(cache, pipeline.clone / inputs["path"])
        elif action == "actions/cache/save" and not pipeline.is_request:
            copy(pipeline.clone / inputs["path"], cache)
        elif action in ("actions/upload-artifact", "actions/upload-pages-artifact"):
            pipeline.keep([filled(inputs["path"])])
        elif action == "actions/download-artifact":
            copy(pipeline.artifacts, pipeline.clone / inputs["path"])
    return status


def play_gitlab(pipeline: Pipeline, recipe: str) -> int:
    """Returns the worst status of the jobs that may not fail."""
    jobs, statuses = yaml.safe_load((RECIPES / recipe).read_text()), []
    for name, own in jobs.items():
        job = jobs.get(own.get("extends"), {}) | own
        if name.startswith(".") or (pipeline.is_request and "merge_request_event" not in str(job["rules"])):
            continue
        for image in job.get("parallel", {"matrix": [{}]})["matrix"][0].get("SIZE_CHECK_IMAGE", [""]):
            variables = job["variables"] | {"SIZE_CHECK_IMAGE": image}
            pipeline.check_out()
            if pipeline.is_request:
                main = subprocess.check_output(["git", "rev-parse", "origin/main"], cwd=pipeline.clone, text=True)
                variables["CI_MERGE_REQUEST_DIFF_BASE_SHA"] = main.strip()
            if job.get("stage") == "test":
                copy(pipeline.artifacts, pipeline.clone)
            cache = pipeline.folder / f"cache-{name}-{image}"
            stores = [pipeline.clone / path for path in job.get("cache", {}).get("paths", [])]
            for store in stores:
                copy(cache, store)
            status = pipeline.run("\n".join(job["script"]), variables)
            for store in stores:
                copy(store, cache)
            pipeline.keep(job["artifacts"]["paths"] + list(job["artifacts"].get("reports", {}).values()))
            statuses.append(0 if job.get("allow_failure") else status)
    return max(statuses)


def check(recipe: str) -> None:
    play = play_gitlab if recipe.startswith("gitlab") else play_github
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_origin(folder)
        push = Pipeline(folder, is_request=False)
        assert play(push, recipe) == 0, "main does not pass"
        if recipe in ("size-history.yml", "gitlab-matrix.yml"):
            assert "logo" in (push.artifacts / "public/index.html").read_text()
        if recipe == "size-history.yml":
            again = Pipeline(folder, is_request=False)
            assert play(again, recipe) == 0 and again.links() == 0, "stored commits were built again"
            return

        request = Pipeline(folder, is_request=True)
        assert play(request, recipe) == 1, "the request does not fail"
        assert request.links() == 2, "the base was built, though main had stored it"
        comment = (request.artifacts / "size.md").read_text()
        assert "**over-budget** in `app-f103`" in comment and "`font`" in comment, comment
        if play is play_gitlab:
            issues = json.loads((request.artifacts / "size.codequality.json").read_text())
            assert [issue["check_name"] for issue in issues] == ["over-budget", "near-budget"]
            assert "<skipped" in (request.artifacts / "size.xml").read_text()


def main() -> None:
    os.environ["PATH"] = f"{Path(sys.argv[1]).resolve().parent}{os.pathsep}{os.environ['PATH']}"
    os.environ.pop("GITHUB_STEP_SUMMARY", None)
    for recipe in ("size.yml", "size-matrix.yml", "size-history.yml", "gitlab-ci.yml", "gitlab-matrix.yml"):
        print(f"playing {recipe}", flush=True)
        check(recipe)


if __name__ == "__main__":
    main()
