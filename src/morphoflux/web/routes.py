"""What the app's pages may ask. A question and its answer are JSON."""

import json
import os
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ..api.info import info
from ..errors import InputError
from ..options import Options
from ..report.page import STATIC, as_json
from . import explore, files
from .forms import FORMS
from .guard import Folder
from .jobs import Jobs, command_line
from .reach import check_table, checked

Json = dict[str, Any]

_OWN = Path(__file__).parent / "static"
_LONGEST_QUESTION = 1_000_000  # bytes


class Answers:
    """A method for each question that starts, follows or lists work."""

    def __init__(self, folder: Folder, jobs: Jobs) -> None:
        self._folder, self._jobs = folder, jobs

    def by_name(self) -> dict[str, Callable[[Json], Any]]:
        folder, jobs = self._folder, self._jobs
        forms = {key: form.described() for key, form in FORMS.items()}
        about_results = "rescore", "keep", "study", "rank", "similar"
        return {
            "forms": lambda _: {"folder": str(folder.root), "forms": forms},
            "listing": lambda question: files.listing(folder, question["path"]),
            "results": lambda _: files.results(folder),
            "jobs": lambda _: [job.described() for job in jobs.all],
            "cancel": lambda question: jobs.cancel(jobs.find(question["id"])),
            "result": self.result,
            "info": self.info,
            "command": self.command,
            "start": self.start,
            "apply": self.apply,
            **{name: partial(getattr(explore, name), folder) for name in about_results},
        }

    def result(self, question: Json) -> Json:
        name = question["path"]
        made = [job for job in self._jobs.all if job.output == name]
        command = command_line(made[-1].words) if made else None
        return files.result(self._folder, name) | {"command": command}

    def info(self, question: Json) -> Json:
        """What is read in a file, given the options that mend its header."""
        path, values = checked(self._folder, question["path"]), question["values"]
        if (path / "result.json").is_file():
            found = files.result(self._folder, question["path"])
            return {"lines": [(found["kind"].capitalize(), found["headline"])]}
        if question["entry"] == "table":
            cohort = check_table(
                self._folder, FORMS[question["form"]].command[1], values
            )
            columns = ", ".join(cohort.covariates) or "none"
            return {"lines": [("Cases", len(cohort.cases)), ("Covariates", columns)]}
        if question["entry"] == "field":
            return {"lines": []}
        read = info(path, **_stated(values))
        return {
            "lines": [*read.facts.items()],
            "doubts": read.doubts,
            "needs": read.needs,
        }

    def command(self, question: Json) -> Json:
        form = FORMS[question["form"]]
        taken = [job.output for job in self._jobs.all if job.is_open]
        output = question["output"].strip() or self._folder.unused(
            f"results/{form.command[0]}", taken
        )
        output = self._folder.name(self._folder.path(output).resolve())
        words = form.words(question["values"], output)
        return {"command": command_line(words), "words": words, "output": output}

    def start(self, question: Json) -> Json:
        form, values = FORMS[question["form"]], question["values"]
        planned = self.command(question)
        form.require(values)
        for name in form.files(values):
            checked(self._folder, name)
        if form.command[0] == "study":
            check_table(self._folder, form.command[1], values)
        if self._folder.path(planned["output"]).is_dir():  # a study that resumes
            checked(self._folder, planned["output"])
        return {
            "id": self._jobs.add(form.title, planned["words"], planned["output"]).id
        }

    def apply(self, question: Json) -> Json:
        values = explore.study_values(self._folder, question)
        form = "study_asymmetry"
        return self.start({"form": form, "values": values, "output": question["path"]})


def _stated(values: Json) -> Json:
    """The options of every command, as Python takes them."""
    stated = {item.name: values.get(item.name) or None for item in fields(Options)}
    for item in fields(Options):
        if item.type == float | None and stated[item.name]:
            try:
                stated[item.name] = float(values[item.name])
            except ValueError:
                raise InputError(
                    f"--{item.name} must be a number, such as 0.5."
                ) from None
    return {name: at for name, at in stated.items() if at and name != "threads"}


def application(folder: Folder, jobs: Jobs, token: str, most_bytes: int) -> Starlette:
    answers = Answers(folder, jobs).by_name()

    async def answer(request: Request) -> Response:
        if (work := answers.get(request.path_params["name"])) is None:
            raise HTTPException(404)
        files.require_length(request, _LONGEST_QUESTION, "The question is too long.")
        try:
            question = json.loads(await request.body())
            text = await run_in_threadpool(lambda: as_json(work(question)))
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise HTTPException(
                400, f"That could not be answered: {error!r}"
            ) from error
        return Response(text, media_type="application/json")

    async def upload(request: Request) -> Response:
        name = await files.upload(folder, request, most_bytes)
        return Response(as_json({"path": name}), media_type="application/json")

    def download(request: Request) -> Response:
        return files.download(folder, request.path_params["name"])

    def refuse(request: Request, error: Exception) -> Response:
        words = str(error).replace(f"{folder.root}{os.sep}", "")
        return PlainTextResponse(words.encode(errors="replace"), 400)

    routes = [
        Route("/", lambda request: FileResponse(_OWN / "index.html")),
        Route("/api/{name}", answer, methods=["POST"]),
        Route("/upload/{name:path}", upload, methods=["PUT"]),
        Route("/files/{name:path}", download),
        Mount("/app", StaticFiles(directory=_OWN)),
        Mount("/shared", StaticFiles(directory=STATIC)),
    ]
    return Starlette(
        routes=[Mount(f"/{token}", routes=routes)],
        exception_handlers=dict.fromkeys(
            [InputError, OSError, ClientDisconnect], refuse
        ),
    )
