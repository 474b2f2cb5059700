"""Downloads a public data set, or says how to get one that needs an account."""

import http.client
import urllib.error
import urllib.request
import zipfile
import zlib
from hashlib import sha1
from pathlib import Path, PurePosixPath

from ambulo.core.errors import InputError
from ambulo.core.progress import track
from ambulo.io.folders.scratch import naming_full_disk
from ambulo.io.output import check_new_folder, staged_folder
from ambulo.io.tabular.archives import check_archive

DAPHNET_URL = "https://archive.ics.uci.edu/static/public/245/daphnet+freezing+of+gait.zip"
DAPHNET_CREDIT = "Bächlin et al. 2010, IEEE Transactions on Information Technology in Biomedicine 14(2), 436-446.\n"
# Each file's `git hash-object`. The archive's own checksum would change whenever its host packs it again.
DAPHNET_FILES = {
    "S01R01.txt": "cd7075e5e11a6580a50fcf570abb863f74ca40df",
    "S01R02.txt": "95fa54e87e385a37c465ab95d19e16d40e49a780",
    "S02R01.txt": "4f2c9bc006f27a9c04113c75f131c2a1cc124b76",
    "S02R02.txt": "572f46742bb77cb15a31edd5273b0a400bb1fa2a",
    "S03R01.txt": "76ea8c21d502eefc0ec9d88ef0a9aa9ca3a4b0fe",
    "S03R02.txt": "6d8002550710d9c1780f7960817c26988c620a5f",
    "S03R03.txt": "e025ad3d354d35e7c1011e8916d1cd56aba2719a",
    "S04R01.txt": "311c13627f404ca344340ada5e354c508200b5e8",
    "S05R01.txt": "24c1bed580490cbb906cb03c0833143d6d206d9e",
    "S05R02.txt": "e1eb26b62729aa7ea57e304f890cf6ad5acdec94",
    "S06R01.txt": "e07f12cda6b88d72246cdf5be912b59e01c80d78",
    "S06R02.txt": "1486b688800952969131bf6abbad5e1e3a4b6ab0",
    "S07R01.txt": "527bdd7fa7b9e4b8e9d048599912c9b1f53cc03c",
    "S07R02.txt": "622afe9733fb5597fc5013b37bdc1853f4927125",
    "S08R01.txt": "59e1842bd46806bdd9cfeb5a234a0f56bf2c7715",
    "S09R01.txt": "5aedd00383e9e312bf9bb11a7592eb9869150066",
    "S10R01.txt": "2a79630e502bc52186d7033e196704a30d98a9c5",
}
MAX_DOWNLOAD_BYTES, PART_BYTES, TIMEOUT_S = 1 << 28, 1 << 16, 60
STEPS = {
    "weargait": """1. Make a free account at https://www.synapse.org and sign in.
2. Open https://www.synapse.org/Synapse:syn52540892 and accept its conditions of use.
3. Make a personal access token in your account's settings, and run: pip install synapseclient
4. Run: synapse get -r syn52540892 (about 52 GB; it asks for the token)
5. Give ambulo the folder that holds 'PD PARTICIPANTS' and the two clinical tables.""",
    "tdcsfog": """1. Make a free account at https://www.kaggle.com and sign in.
2. Open https://www.kaggle.com/competitions/tlvmc-parkinsons-freezing-gait-prediction and accept its rules.
3. On its Data tab, download train/tdcsfog or train/defog, the two metadata tables and subjects.csv.
4. Unpack them as they are laid out there, and give ambulo the folder that holds tdcsfog_metadata.csv.""",
    "pads": """1. Open https://doi.org/10.13026/m0w9-zx22 and read its licence, which allows no commercial use.
2. Under Files, download the ZIP file and unpack it.
3. Give ambulo the folder that holds 'movement' and 'patients'.""",
    "bxhc": """1. Open Zhang et al. 2022, Multimodal Data for the Detection of Freezing of Gait in Parkinson's Disease,
   Scientific Data 9, 606, and follow its link to the filtered data.
2. Accept the licence there, download the data and unpack it.
3. Give ambulo the folder that holds 'Filtered Data'.""",
}
STEPS |= {"defog": STEPS["tdcsfog"], "kaggle": STEPS["tdcsfog"], "weargait-pd": STEPS["weargait"]}


def _download(url: str, partial: Path) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={have}-"} if have else {})
    try:
        with (
            urllib.request.urlopen(request, timeout=TIMEOUT_S) as reply,
            partial.open("ab" if reply.status == 206 else "wb") as file,
        ):
            parts = -(-(reply.length or 0) // PART_BYTES)
            for part in track(iter(lambda: reply.read(PART_BYTES), b""), "Downloading", parts):
                file.write(part)
                if file.tell() + (reply.length or 0) > MAX_DOWNLOAD_BYTES:
                    file.close()  # Windows deletes no open file.
                    partial.unlink()
                    raise InputError(f"{url}: it is larger than the limit of {MAX_DOWNLOAD_BYTES >> 20} MB.")
            if reply.length:
                raise http.client.IncompleteRead(b"", reply.length)
    except (urllib.error.URLError, http.client.HTTPException, ConnectionError, TimeoutError) as error:
        if getattr(error, "code", None) != http.HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # That means it is whole.
            raise InputError(f"{url}: the download stopped ({error}). Run the command again to carry on.") from error


def _blob_hash(data: bytes) -> str:
    return sha1(b"blob %d\0" % len(data) + data).hexdigest()


def fetch(name: str, out: Path | str, *, url: str | None = None) -> Path:
    """Downloads a public data set, and checks each file. A broken download carries on when called again.

    Parameters
    ----------
    name : str
        ``daphnet``. The others have terms to accept, and the error says how to get them.
    out : path
        A new or empty folder.
    url : str, optional
        A mirror to use in place of the publisher.

    Returns
    -------
    Path
        `out`, which `read_study` opens.

    Raises
    ------
    InputError
        If the data set must be fetched by hand, the download stops, or a file does not match its checksum.
    """
    name, out, url = name.lower(), Path(out), url or DAPHNET_URL
    if name in STEPS:
        raise InputError(f"{name} must be fetched by you, as its terms have to be accepted:\n{STEPS[name]}")
    if name != "daphnet" or not url.startswith(("https://", "http://")):
        raise InputError(f"Give one of daphnet, {', '.join(STEPS)}, and for --url an http or https address.")
    check_new_folder(out)
    partial = out.resolve().with_name(f".{out.resolve().name}.{name}.partial")
    partial.parent.mkdir(parents=True, exist_ok=True)
    if partial.is_symlink():
        raise InputError(f"{partial} is a link, and nothing is written through it. Move it away first.")
    with naming_full_disk(out):
        _download(url, partial)
    try:
        check_archive(partial)
        with zipfile.ZipFile(partial) as archive, staged_folder(out) as folder:
            # Just known names are written, so no path in the archive can lead anywhere.
            members = {PurePosixPath(member).name: member for member in archive.namelist()}
            (folder / "dataset").mkdir()
            for file, expected in DAPHNET_FILES.items():
                data = archive.read(members[file]) if file in members else b""
                if expected not in (_blob_hash(data), _blob_hash(data.replace(b"\r\n", b"\n"))):
                    raise InputError(f"{file} is missing or does not match its checksum")
                (folder / "dataset" / file).write_bytes(data)
            (folder / "CITATION.txt").write_text(DAPHNET_CREDIT, encoding="utf-8", newline="\n")
    except (InputError, zipfile.BadZipFile, zlib.error) as error:
        partial.unlink()
        raise InputError(f"{url}: {str(error).rstrip('.')}. Nothing was kept; run the command again.") from error
    partial.unlink()
    return out
