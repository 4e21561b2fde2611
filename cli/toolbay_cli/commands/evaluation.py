"""`eval`."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

from toolbay.domain import limits, names
from toolbay.domain.errors import BadRequest, ToolbayError
from toolbay.search import metrics
from toolbay_cli import terminal
from toolbay_cli.options import Ranking
from toolbay_cli.target import Target, open_local

if TYPE_CHECKING:
    from toolbay_cli.files.entries import Entry
    from toolbay_cli.files.queries import Query

app = typer.Typer()


@dataclass(frozen=True, slots=True)
class _Trial:
    query: "Query"
    wanted: set[str]
    ranked: list[str]
    scores: dict[str, float]


@app.command("eval")
def evaluate(
    catalog: Annotated[Path, typer.Argument(help="A catalog file, such as `toolbay export` writes.")],
    queries: Annotated[Path, typer.Argument(help='One {"query", "relevant": [{"server", "tool"}]} a line.')],
    ranking: Ranking = "bm25",
    misses: Annotated[int, typer.Option(min=0, help="How many of the worst queries to show.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures alone, as JSON.")] = False,
) -> None:
    """Measure search on your own tools and queries.

    \b
    toolbay eval catalog.json queries.jsonl --ranking hybrid
    """
    from toolbay_cli.files.entries import key_for
    from toolbay_cli.files.queries import read_queries

    entries, labelled = _read_catalog(catalog), read_queries(queries)
    keys = {entry.name: entry.key for entry in entries}
    with tempfile.TemporaryDirectory() as folder, open_local(Path(folder), with_model=ranking == "hybrid") as target:
        _load(target, entries, ranking)
        trials = []
        for query in labelled:
            wanted = {
                names.copy_paste_name(keys.get(server) or key_for(server), tool.strip())
                for server, tool in query.relevant
            }
            trials.append(_try(target, query, wanted, ranking))
        _warn_of_unknown_tools(target, trials)
    figures = {name: fmean(trial.scores[name] for trial in trials) for name in trials[0].scores}
    if as_json:
        terminal.show_json({"queries": len(trials), **figures})
        return
    terminal.show_fields({"queries": len(trials)} | {name: f"{value:.3f}" for name, value in figures.items()})
    _show_misses(sorted(trials, key=lambda trial: trial.scores["ndcg@10"])[:misses])


def _read_catalog(path: Path) -> list["Entry"]:
    from toolbay_cli.files.entries import Listed, Server
    from toolbay_cli.files.servers import read_servers
    from toolbay_cli.files.variables import InputSources

    entries = read_servers(path, InputSources({}, lambda _: None))
    if any(isinstance(entry.server, Server) and not isinstance(entry.server.source, Listed) for entry in entries):
        raise BadRequest(
            f"{path} names servers, not their tools. Import it, and evaluate what `toolbay export` writes."
        )
    return entries


def _load(target: Target, entries: Sequence["Entry"], ranking: str) -> None:
    from toolbay_cli.importing import Importer

    assert target.folder
    if ranking == "hybrid" and target.folder.gateway.encoder() is None:
        target.client.search("any", ranking="hybrid")  # where semantic search is off, this says how to turn it on
        raise ToolbayError("Hybrid ranking cannot be measured without its model.")
    with terminal.progress() as on_progress:
        outcomes = Importer(target, on_progress=on_progress, embeds=ranking == "hybrid").run(entries)
    for outcome in outcomes:
        if outcome.error:
            raise BadRequest(f"The catalog's server {outcome.key}: {outcome.error}")


def _try(target: Target, query: "Query", wanted: set[str], ranking: Ranking) -> _Trial:
    answer = target.client.search(query.text.strip()[: limits.QUERY_CHARACTERS], limit=metrics.DEPTH, ranking=ranking)
    ranked = [hit["name"] for hit in answer["tools"]]
    return _Trial(query, wanted, ranked, metrics.measure(ranked, wanted))


def _warn_of_unknown_tools(target: Target, trials: Sequence[_Trial]) -> None:
    """A misspelt label would otherwise pass for a fault of the ranking."""
    keys = [each["id"] for each in target.client.connectors() if each["connected"]]
    known = {names.copy_paste_name(key, tool["name"]) for key in keys for tool in target.client.snapshot(key)}
    unknown = [(trial.query.line, name) for trial in trials for name in sorted(trial.wanted - known)]
    if unknown:
        line, name = unknown[0]
        terminal.note(
            f"Warning: the catalog lacks {terminal.count(len(unknown), 'labelled tool')}, which count as misses. "
            f"The first is {terminal.cell(name)}, on line {line}."
        )


def _show_misses(trials: Sequence[_Trial]) -> None:
    for trial in trials:
        if trial.scores["ndcg@10"] == 1:
            return
        ranks = {name: f"rank {rank}" for rank, name in enumerate(trial.ranked, start=1)}
        wanted = [f"{name} ({ranks.get(name, 'not in the top 10')})" for name in sorted(trial.wanted)]
        terminal.say(
            f"\nLine {trial.query.line}, nDCG {trial.scores['ndcg@10']:.2f}: {terminal.cell(trial.query.text)[:200]}"
        )
        terminal.say(f"  wanted  {terminal.cell(wanted)}\n  found   {terminal.cell(trial.ranked[:3]) or 'nothing'}")
