"""What every job's `train` does before and after its fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ambulo.core.arguments import as_list
from ambulo.core.errors import InputError
from ambulo.core.person import as_cohorts
from ambulo.core.study import ReadOptions
from ambulo.io.output import check_model_folder
from ambulo.io.studies import StudyLike, read_study
from ambulo.models.methods import Context, Registry
from ambulo.models.model import Model, ModelLike, load_model
from ambulo.models.roster import merge_records, without_names
from ambulo.run.runner import Compute
from ambulo.workflow.loading import Ledger


class Training:
    def __init__(
        self,
        registry: Registry,
        paths: StudyLike | Sequence[StudyLike],
        out: Path | str | None,
        method: str | None,
        start: ModelLike | None,
        settings: Mapping[str, Any] | None,
        seed: int,
        options: ReadOptions | None,
        compute: Compute | None,
    ) -> None:
        self._out = Path(out) if out else None
        if self._out:
            check_model_folder(self._out)
            if isinstance(start, str | Path) and Path(start).resolve() == self._out.resolve():
                raise InputError(f"{start} is an input and would be overwritten. Choose another --out.")
        earlier = load_model(start, registry.job) if start else None
        self.method = registry.for_training(method, settings, earlier)
        self.context = Context(seed, (compute or Compute()).device, earlier)
        if not as_list(paths):
            raise InputError("Give at least one study to train on.")
        self.studies = as_cohorts([read_study(path, options) for path in as_list(paths)])
        self.ledger = Ledger()

    def finish(self, model: Model) -> Model:
        """Adds what the model trained on, its forebears' data included, and saves it.

        No folder's name is kept, as one is often called after a patient.
        """
        self.ledger.roster.refuse_duplicates()
        start = self.context.start
        earlier = without_names(start.training) if start else {}
        training = {
            "cohorts": len(self.studies),
            "people": len(self.ledger.roster.fingerprints),
            "simulated": earlier.get("simulated", False) or any(study.simulated for study in self.studies),
            "seed": self.context.seed,
            "continued": start is not None,
            "unreadable": len(self.ledger.failures),
            "unusable": len(self.ledger.skipped),
            **merge_records(earlier, self.ledger.roster.record()),
        }
        name = self._out.resolve().name if self._out else model.name
        model = replace(model, training=training, name=name, failures=self.ledger.failures, skipped=self.ledger.skipped)
        if self._out:
            model.write(self._out)
        return model
