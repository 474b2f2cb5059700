"""The screening part of `analyze`. The job itself is imported only when there is a model."""

from ambulo.core.study import Study
from ambulo.workflow.job import Job, NoValue, Request


def prepare(request: Request) -> Job | NoValue:
    """The job, if a model was given."""
    if request.model is None:
        return NoValue(
            "no model was given. Screening needs one trained on a cohort with controls: see `ambulo screen train`"
        )
    from ambulo.screen.analysis_job import ScreenJob

    return ScreenJob(request.model)


def output_files(study: Study) -> list[str]:
    """None: the scores are in the summary."""
    return []
