"""Files in, recordings out, and outputs written safely.

A path becomes a `Recording` in two stages. First `studies.read_study` finds out what there is, and reads no signal:

1. The first layout in `formats` that knows the folder lists its recordings and people. A lone file is a study of one.
2. `metadata` reads the tables that people type: participants, recordings and labels.

Then `read.read_blocks` reads one `Entry` of that `Study`, in blocks, so that a week takes no more memory than an hour:

3. The first format in `formats` that recognises a file parses it into `raw.Raw` blocks, which hold the numbers as the
   file has them. Text, workbooks and Parquet share the code in `tabular`.
4. `standard.standardise` gives them one rising clock, their sites and SI units, and blanks silent sensors. This is the
   same for every format, and for arrays (`memory`) and streams (`live`, `lsl`).
5. `standard.chain` puts a sensor's files one after another, and `standard.join` puts all sensors on one clock.
6. `signal.mending` repairs spikes and short dropouts, and blanks stuck axes.
7. The entry's span is cut out, and its labels become the `fog` channel.

Whatever goes wrong on the way becomes one `InputError` that names the file (`file_errors`).

`info` (with `quality`), `convert` (with `converted`), `index` and `fetch` are the commands of those names. Every output
is written through `output`, which uses `folders`.
"""
