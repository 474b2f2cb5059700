"""ELAN's own file, the ELAN Annotation Format: https://www.mpi.nl/tools/elan/EAF_Annotation_Format_3.0_and_ELAN.pdf."""

from pathlib import Path
from xml.etree import ElementTree

from ambulo.core.errors import InputError
from ambulo.io.file_errors import unexpected_content
from ambulo.io.metadata.sheets import TextRow

ELANS_FIRST_TIER = "default"


def read_eaf(path: Path) -> list[TextRow]:
    """A row for each annotation that has times of its own, and one without times for a tier that has none.

    Tiers that only comment on another's annotations are left out. A tier's annotator is under `rater`.
    """
    try:
        document = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"it is damaged ({error}). Save it from ELAN again.") from error
    if document.tag != "ANNOTATION_DOCUMENT":
        raise InputError("it is no file of ELAN's.")
    slots_ms = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in document.iter("TIME_SLOT")}
    rows = list[TextRow]()
    for tier in document.iter("TIER"):
        about = {"tier": tier.get("TIER_ID", ""), "rater": tier.get("ANNOTATOR", "").strip()}
        about = {name: cell for name, cell in about.items() if cell}
        if tier.find("ANNOTATION") is None and not tier.get("PARENT_REF"):
            rows.append(about)
        for annotation in tier.iter("ALIGNABLE_ANNOTATION"):
            with unexpected_content():
                start_ms, end_ms = (slots_ms[annotation.get(f"TIME_SLOT_REF{edge}")] for edge in (1, 2))
                if start_ms is None or end_ms is None:
                    raise InputError(f"an annotation on the tier {about['tier']} has no times. Align it in ELAN.")
                row = about | {"start_s": f"{int(start_ms) / 1000:.3f}", "end_s": f"{int(end_ms) / 1000:.3f}"}
            label = annotation.findtext("ANNOTATION_VALUE", "").strip()
            rows.append(row | {"label": label} if label else row)
    return rows
