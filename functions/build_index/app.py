"""The build queue: turning snapshots into the published index."""

from toolbay.domain.jobs import BuildIndex, BuildJob, EmbedTools, RepairIndex
from toolbay.services.gateway import Gateway
from toolbay.services.indexing import build, embed, repair
from toolbay.web.observability import measure
from toolbay.web.queues import Consumer


@Consumer
def handler(gateway: Gateway, job: BuildJob) -> None:
    match job:
        case BuildIndex():
            measure(gateway, "IndexLag", build.seconds_behind(gateway, job))
            build.build_if_last(gateway, job)
        case RepairIndex():
            repair.repair_index(gateway, job)
        case EmbedTools():
            embed.embed_tools(gateway, job)
