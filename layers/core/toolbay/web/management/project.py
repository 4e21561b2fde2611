"""Routes for the project's settings."""

from typing import Annotated, Any

from pydantic import Field

from toolbay.answers import ExampleProgressAnswer, ProjectAnswer
from toolbay.domain.keys import Caller
from toolbay.domain.projects import DEFAULT_RESULT_CHARACTERS, Project
from toolbay.domain.times import iso_or_none
from toolbay.services.connectors import examples
from toolbay.services.identity import projects
from toolbay.web.api import Api
from toolbay.web.requests import Request
from toolbay.web.wire import Body, CallsPerMinute, Line

api = Api()


class ProjectBody(Body):
    name: Line | None = None
    public: bool | None = Field(None, description="Tool search answers without a key, over credential-free connectors.")
    catalog: bool | None = Field(None, description="The built-in providers are listed, and members may connect them.")
    return_origins: Annotated[list[Line], Field(max_length=100)] | None = None
    result_characters: Annotated[int, Field(ge=1_000, le=1_000_000)] | None = Field(
        None, description="Where /mcp/agent cuts a result. null restores the default, which is 20,000."
    )
    generate_examples: bool | None = Field(
        None, description="Sends the text of the project's tools to the operator's model, which writes examples."
    )
    calls_per_minute: CallsPerMinute | None = Field(None, description="A limit for each user. null lifts it.")

    def changes(self) -> dict[str, Any]:
        """A null restores a setting's default, except that the first release's settings ignore one."""
        defaults = {
            "result_characters": DEFAULT_RESULT_CHARACTERS,
            "generate_examples": False,
            "calls_per_minute": None,
        }
        restored = {name: value for name, value in defaults.items() if name in self.model_fields_set}
        return restored | self.model_dump(exclude_none=True)


@api.route("GET", "/v1/project", "project.get", needs=Caller.must_be_admin)
def get_project(request: Request) -> ProjectAnswer:
    """Read the project's settings, and whether its index is catching up"""
    return _project(request, projects.get_project(request.gateway, request.caller))


@api.route("PATCH", "/v1/project", "project.patch", needs=Caller.must_be_manager)
def update_project(request: Request, body: ProjectBody) -> ProjectAnswer:
    """Change the given settings of the project"""
    return _project(request, projects.update_project(request.gateway, request.caller, **body.changes()))


def _project(request: Request, project: Project) -> ProjectAnswer:
    return {
        "projectId": project.id,
        "name": project.name,
        "public": project.public,
        "catalog": project.catalog,
        "returnOrigins": list(project.return_origins),
        "resultCharacters": project.result_characters,
        "generateExamples": project.generate_examples,
        "callsPerMinute": project.calls_per_minute,
        "exampleProgress": _progress(examples.report_progress(request.gateway, project)),
        "indexing": projects.is_indexing(request.gateway, project.id),
    }


def _progress(report: examples.ProgressReport | None) -> ExampleProgressAnswer | None:
    if report is None:
        return None
    return {
        "state": report.state,
        "done": report.done,
        "tools": report.tools,
        "problem": report.problem,
        "resumesAt": iso_or_none(report.resumes_at),
    }
