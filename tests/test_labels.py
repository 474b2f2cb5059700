"""Tables of labels, and what ELAN exports."""

from itertools import combinations

import numpy as np
import pytest
from helpers import at_rest, eaf, write_listing, write_table

import ambulo
from ambulo import InputError, ReadOptions, read_recording, read_study

SPANS = ((5.25, 8.0), (61.5, 63.125))
FORMATS = {
    "hh:mm:ss.ms": lambda s: f"00:{int(s // 60):02}:{s % 60:06.3f}",
    "ss.msec": lambda s: str(round(s, 3)),
    "msec": lambda s: str(round(s * 1000)),
}
CHOICES = [chosen for count in (1, 2, 3) for chosen in combinations(FORMATS, count)]


def times(start_s, end_s, formats=("hh:mm:ss.ms", "ss.msec"), duration=True):
    fields = (start_s, end_s, end_s - start_s)[: 2 + duration]
    return "\t".join(FORMATS[form](value) for value in fields for form in formats)


def exported(spans=SPANS, tier="ambulo", label="freeze", more=""):
    return "".join(f"{tier}\t\t{times(*span)}\t{label}{more}\n" for span in spans)


@pytest.fixture
def labels_of(tmp_path):
    path = write_table(tmp_path / "walk.csv", *at_rest(70))

    def read(text, **options):
        (tmp_path / "rated.txt").write_text(text)
        return read_study(path, ReadOptions(labels=tmp_path / "rated.txt", **options)).entries[0]

    return read


@pytest.fixture
def study(tmp_path):
    for name in ("P1/walk", "P2/walk", "P2/turn 1"):
        (tmp_path / "study" / name).parent.mkdir(parents=True, exist_ok=True)
        write_table(tmp_path / f"study/{name}.csv", *at_rest(70))
    write_listing(tmp_path / "study", "P1/walk.csv,P1", "P2/walk.csv,P2", "P2/turn 1.csv,P2")
    return tmp_path / "study"


def freezes(study, labels):
    return [entry.freezes_s for entry in read_study(study, ReadOptions(labels=labels)).entries]


@pytest.mark.parametrize("fog_word", [None, "fog"])
@pytest.mark.parametrize("doubt", ["?", "-", "", "n/a", "NA", "Unsure", "fog?", "FoG (?)", "-1", "possible FoG", "—"])
def test_a_doubt_is_not_judged(labels_of, doubt, fog_word):
    entry = labels_of(f"start_s,end_s,label\n5,8,fog\n20,25,{doubt}\n30,33,None\n", fog_word=fog_word)
    fog = read_recording(entry).channels["fog"]
    assert (np.nansum(fog), np.isnan(fog).sum()) == (300, 500)


def test_doubts_alone_are_no_freezes(labels_of):
    entry = labels_of("start_s,end_s,label\n20,25,?\n30,33,-\n")
    assert (entry.freezes_s, entry.unsure_s) == ((), ((20, 25), (30, 33)))


@pytest.mark.parametrize(
    "text",
    [
        "start,end\n5,8\n",
        "start,end\n\uff15,\uff18\n",
        "start,end,comment\n5,8,at the door\n",
        "start,end,FoG\n5,8,1.0\n9,12,0.0\n",
        "start,end,what happened\n5,8,freeze\n9,12,normal\n",
        "Start (ms),End (ms)\n5000,8000\n",
        "Begin Time - ss.msec\tEnd Time - ss.msec\tAnnotation\n5.0\t8.0\tfog\n",
    ],
)
def test_tables_of_one_freeze(labels_of, text):
    assert labels_of(text).freezes_s == ((5, 8),)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start,end,label\n?,?,fog\n", "not a plain number"),
        ('start,end\n1.5,"1,200"\n', "decimals or thousands"),
        ("BEGIN TIME - MSEC\tEND TIME - MSEC\tAMBULO\tR\n750\t1500\tfreeze\t\n900\t2500\t\tfog\n", "not ELAN's header"),
        ("R\tambulo\tEnd Time - msec\tBegin Time - msec\n\tfreeze\t1500\t750\n", "not ELAN's header"),
        ("start,end,label\n,,fog\n", "no times"),
        ("start,end,label\n5,8,+\n", "--fog-word"),
        ("5\t8\tfog\n", "needs a header"),
        (exported(tier="A") + exported(tier="B"), "tiers A and B"),
        (exported() + exported(tier="rater", label="trembling"), "tier rater beside"),
    ],
)
def test_what_is_ambiguous_is_asked(labels_of, text, cause):
    pytest.raises(InputError, labels_of, text).match(cause)


@pytest.mark.parametrize("formats", CHOICES)
def test_every_export_from_elan(labels_of, formats):
    for duration in (True, False):
        for before in ("ambulo\t\t", "ambulo\t", "ambulo\t7\t"):
            for after in ("freeze", "1", "freeze\twalk.episodes.eaf\tC:\\ratings\\walk.episodes.eaf"):
                text = "".join(f"{before}{times(*span, formats, duration)}\t{after}\r\n" for span in SPANS)
                assert labels_of(text).freezes_s == SPANS, text
        header = [
            f"{name} - {form}" for name in ("Begin Time", "End Time", "Duration")[: 2 + duration] for form in formats
        ]
        rows = [f"{times(*span, formats, duration)}\tfreeze" for span in SPANS]
        assert labels_of("\n".join(["\t".join([*header, "ambulo"]), *rows])).freezes_s == SPANS


def test_elan_with_media_lines_or_nothing_left(labels_of):
    assert labels_of('"#file:///v/a.mp4 -- offset: 0, duration: 00:01:10.000"\n\n' + exported()).freezes_s == SPANS
    assert labels_of("").freezes_s == ()


def test_a_raters_tier_takes_the_place_of_ours(labels_of):
    theirs = ((6.0, 9.0),)
    remark = exported([(1, 2)], "comments", "camera shakes")
    assert labels_of(exported() + exported(theirs, "rater", "FoG") + remark).freezes_s == theirs
    assert labels_of(exported() + exported(theirs, "FoG", "")).freezes_s == theirs
    assert labels_of(exported() + remark).freezes_s == SPANS
    wide = "Begin Time - msec\tEnd Time - msec\tambulo\trater\n5250\t8000\tfreeze\t\n6000\t9000\t\tfog\n"
    assert labels_of(wide).freezes_s == theirs


def test_a_folder_of_elan_files_labels_a_study(study, tmp_path):
    ambulo.analyze(study, tmp_path / "out")
    elan = tmp_path / "out/elan"
    for unchecked in (elan, elan / "P1/walk.episodes.txt"):
        pytest.raises(InputError, freezes, study, unchecked).match("no rater has checked")
    (elan / "P2/walk.episodes.txt").write_text(exported())
    (elan / "P2/turn_1.episodes.eaf").write_text(eaf(default=[], ambulo=[(1000, 2500, "freeze")]))
    assert freezes(study, elan) == [None, SPANS, ((1, 2.5),)]
    (elan / "P2/turn_1.txt").write_text(exported(SPANS[:1]))
    assert freezes(study, elan) == [None, SPANS, SPANS[:1]]
    assert freezes(study, elan / "P2/walk.episodes.txt") == [None, SPANS, None]


def test_elans_own_file_labels_its_recording_by_the_raters_tier(study, tmp_path):
    saved, ours = tmp_path / "turn_1.eaf", [(1000, 2500, "freeze")]
    saved.write_text(eaf(default=[], ambulo=ours, rater=[(3000, 4000, "fog")]))
    assert freezes(study, saved) == [None, None, ((3, 4),)]
    saved.write_text(eaf(ambulo=ours, rater=[]))
    pytest.raises(InputError, freezes, study, saved).match("the tier rater beside ambulo's")


def test_one_export_of_many_files(study, tmp_path):
    table = tmp_path / "all.txt"
    table.write_text(
        exported(more="\twalk.episodes.eaf\t/r/P2/walk.episodes.eaf") + exported(SPANS[:1], more="\tturn_1.eaf")
    )
    assert freezes(study, table) == [None, SPANS, SPANS[:1]]
    table.write_text(exported(more="\twalk.episodes.eaf"))
    pytest.raises(InputError, freezes, study, table).match("fits 2 recordings")


def test_the_file_of_someone_who_left_labels_nobody_else(study, tmp_path):
    (tmp_path / "elan/P3").mkdir(parents=True)
    (tmp_path / "elan/P3/turn_1.episodes.txt").write_text(exported())
    pytest.raises(InputError, freezes, study, tmp_path / "elan").match("turn_1.episodes.txt: a row fits")
