"""The force part of `analyze`. The job itself is imported only when there is a model."""

from ambulo.core.study import Study
from ambulo.workflow.job import Job, NoValue, Request


def prepare(request: Request) -> Job | NoValue:
    """The job, if a model was given."""
    if request.model is None:
        return NoValue("no model was given. Force needs one trained on measured forces: see `ambulo force train`")
    from ambulo.force.analysis_job import ForceJob

    return ForceJob(request.model)


def output_files(study: Study) -> list[str]:
    """The table of steps."""
    return ["steps.csv"]
