"""Each feature through Python and the command line."""

import json
from collections.abc import Iterator
from functools import partial
from typing import get_args

from hemoscope import analyze_film, classify_cells, screen_cbc
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.learning import examples_in_folder
from hemoscope.report.folder import Format
from hemoscope.report.worklist import write_worklist
from hemoscope.sites.profiles import save_profile
from hemoscope_lab.bench.rows import COMMAND, PYTHON, Row, Target, work_in
from hemoscope_lab.bench.workload import Cost, Workload, command, timed

ONE_GB: Target = ("under", 1000)
_SAME_PEAK = 1.05  # peaks of one job differ by this much from run to run


def film(load: Workload) -> Iterator[Row]:
    sizes, inputs = load.sizes, load.inputs
    yield _row("`--help`", load.cold("--help"), ("under", 0.2))
    yield load.film("One photo", inputs.fields(sizes.fields)[0], short=True, target=("under", 1))
    yield load.film(f"{sizes.photos} photos", *inputs.photos(sizes.photos), target=("under", 10))
    phone = inputs.phone_photo()
    seconds, result = load.warm(lambda: analyze_film(phone))
    yield Row("A 16-megapixel phone photo", PYTHON, seconds, target=("under", 0.4), work=work_in(result.to_dict()))
    yield load.film("A 16-megapixel phone photo", phone)


def cells(load: Workload) -> Iterator[Row]:
    images = sorted(load.inputs.labelled_cells(load.sizes.cells).glob("*/*.jpg"))
    seconds, _ = load.warm(lambda: classify_cells(images[0]))
    yield Row("One cell", PYTHON, 1000 * seconds, "ms")
    yield _row("One cell", load.cold("cells", images[0], "--json"))
    seconds, result = timed(lambda: classify_cells(images))
    yield Row(f"{len(images)} cells", PYTHON, seconds, work=f"{len(result.film.cells)} labelled")
    yield _row(f"{len(images)} cells, to the report", command("cells", *images, "--out", load.new_folder()))


def cbc(load: Workload) -> Iterator[Row]:
    rows = load.sizes.cbc_rows
    one, many = load.inputs.blood_counts(1), load.inputs.blood_counts(rows)
    yield Row("One sample", PYTHON, 1000 * load.warm(lambda: screen_cbc(one).to_dict())[0], "ms")
    yield _row("One sample", load.cold("cbc", one), ("under", 1))
    day = load.sizes.cbc_upload_rows
    seconds, result = timed(partial(screen_cbc, load.inputs.blood_counts(day)))
    yield Row(f"{day:,} rows", PYTHON, seconds, work=f"{len(result):,} screened")
    for suffix in ("html", "xlsx"):
        seconds, _ = timed(partial(write_worklist, result, load.new_folder() / f"worklist.{suffix}"))
        yield Row(f"Their worklist as `{suffix}`", PYTHON, seconds)
    cost = command("cbc", many, "--out", load.new_folder() / "worklist.csv")
    yield _row(f"{rows:,} rows, CSV to CSV", cost, ("under", 15), ("under", 2000))
    messages = load.sizes.cbc_messages
    cost = command("cbc", load.inputs.messages(messages), "--out", load.new_folder() / "worklist.csv")
    yield _row(f"{messages:,} HL7 messages to CSV", cost, ("under", 2))


def site(load: Workload) -> Iterator[Row]:
    folder, measure = load.inputs.labelled_cells(load.sizes.cells), f"A profile from {load.sizes.cells} labelled cells"
    yield _row(measure, command("site", "learn", "by-command", folder), ("under", 5))

    def learn() -> int:
        examples, _ = examples_in_folder(folder, Analyzer(threads=1))
        save_profile("by-python", examples)
        Analyzer(site="by-python")
        return len(examples.white)

    seconds, learned = timed(learn)
    yield Row(measure, PYTHON, seconds, target=("under", 5), work=f"{learned} learned")
    photo = load.inputs.fields(load.sizes.fields)[0]
    yield _row("One photo with that profile", load.cold("film", photo, "--site", "by-command", "--json"))


def slide(load: Workload) -> Iterator[Row]:
    sizes = load.sizes
    small = load.inputs.slide(sizes.small_slide)
    seconds, result = timed(lambda: analyze_film(small))
    yield Row(f"A {sizes.small_slide}, rich in white cells", PYTHON, seconds, work=work_in(result.to_dict()))
    peaks = []
    for size in (sizes.slide, sizes.large_slide):
        path = load.inputs.slide(size)
        target: Target = ("under", 10 if size == sizes.slide else 30)
        row = load.film(f"A 200-cell differential from a {size}", path, target=target, peak_target=ONE_GB)
        peaks.append(row.peak_mb or 0)
        yield row
    yield Row("Peak memory, the larger over the smaller", COMMAND, peaks[1] / peaks[0], "×", ("at most", _SAME_PEAK))


def report(load: Workload) -> Iterator[Row]:
    photos = load.inputs.photos(load.sizes.photos)
    analyze_film(photos[:2]).write(load.new_folder(), formats=get_args(Format))  # loads every writer
    for name, chosen in (("One photo", photos[:1]), (f"{len(photos)} photos", photos)):
        seconds, result = timed(partial(analyze_film, chosen))
        yield Row(f"{name}: the analysis", PYTHON, 1000 * seconds, "ms", work=work_in(result.to_dict()))
        for format in get_args(Format):
            seconds, paths = timed(partial(result.write, load.new_folder(), formats=[format]))
            size = f"{paths[format].stat().st_size / 1000:,.0f} kB"
            yield Row(f"{name}: `{paths[format].name}`", PYTHON, 1000 * seconds, "ms", work=size)


def memory(load: Workload) -> Iterator[Row]:
    """Apart from `film`, since it is long and records no time, so that it can run on a busy machine."""
    photos, out = load.inputs.photos(load.sizes.most_photos), load.new_folder()
    cost = command("film", photos[0].parent, "--out", out)
    work = work_in(json.loads((out / "result.json").read_bytes()))
    yield Row(f"Peak memory for {len(photos):,} photos, to the report", COMMAND, cost.peak_mb, "MB", ONE_GB, work=work)


def _row(measure: str, cost: Cost, target: Target | None = None, peak_target: Target | None = None) -> Row:
    return Row(measure, COMMAND, cost.seconds, "s", target, cost.peak_mb, peak_target)
