"""Whether a job got as many rows as is usual for the day."""

from calendar import SATURDAY, SUNDAY
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta
from itertools import pairwise
from statistics import median

from auditor.analysis.audited_run import AuditedRun
from auditor.store.records import Finding
from auditor.wording import counted

NO_ROWS, ROW_COUNT = "no_rows", "row_count"

WEEKS_REMEMBERED = 5
FEWEST_USUAL = 50
"""With fewer rows a day than this, chance alone halves them."""
WEEKEND = (SATURDAY, SUNDAY)
"""Until a job has seen one of these days, it may be one on which nothing is decided."""
DAY, WEEK = timedelta(days=1), timedelta(weeks=1)


def check_volume(audit: AuditedRun) -> Iterator[Finding]:
    if job := audit.job:
        sizes = defaultdict(list)
        for each in job.runs:
            sizes[each.day].append(each.run.summary.rows)
        today, is_daily = job.runs[-1].day, job.stored.every_hours >= 24
        # A large day takes several runs, so it is held to as many of each earlier day's.
        so_far = len(sizes[today]) if is_daily and audit.summary.rows else None
        rows = {day: sum(own[:so_far]) for day, own in sizes.items()}
        # A job that is called several times a day cannot judge a day until it is over.
        for found in on_day(today if is_daily else today - DAY, rows):
            if found.check_name != NO_ROWS or not any(sizes[today]):
                yield found


def on_day(day: date, rows: Mapping[date, int]) -> Iterator[Finding]:
    """`rows` has an entry for each day on which the job was called."""
    if day not in rows or not (earlier := sorted(each for each in rows if each < day)):
        return
    with_rows = [each for each in earlier if rows[each]]
    # A job's first rows may be a backlog, and the silence that is being judged is not yet usual.
    known = [each for each in earlier if with_rows and with_rows[0] != each <= with_rows[-1]]
    alike = [each for each in known if each.weekday() == day.weekday()][-WEEKS_REMEMBERED:]
    if day.weekday() in WEEKEND and not alike and day - max(with_rows or earlier[:1]) <= 2 * DAY:
        return
    if not with_rows:
        if not rows[day]:
            yield _silence(day - earlier[0] + DAY, "The job has never had any.")
        return
    compared = alike or with_rows[-7:]
    counts = [rows[each] for each in compared]
    usual, days = median(counts), f"{day:%A}s" if alike else "earlier days"
    said = f"On {days} it has had about {counted(usual, 'row')}."
    if not rows[day]:
        silent = day - with_rows[-1]
        pauses = (b - a for a, b in pairwise(with_rows))
        if 2 * sum(map(bool, counts)) >= len(counts):
            yield _silence(silent, said)
        elif silent > max(pauses, default=DAY) + WEEK:
            yield _silence(silent, "It has never waited so long.")
    elif compared == with_rows[:1]:
        return
    elif usual >= FEWEST_USUAL and not min(counts) / 2 <= rows[day] <= 2 * max(counts):
        few = rows[day] < usual
        yield Finding(
            ROW_COUNT,
            "down" if few else "up",
            # Until a weekday has been seen, it may just be a quiet one.
            "medium" if few and (alike or rows[day] < usual / 10) else "note",
            f"Far {'fewer' if few else 'more'} rows arrived than is usual",
            f"The job had {counted(rows[day], 'row')} on {day}. {said}",
            {"rows": rows[day], "usual": usual},
        )


def is_silent(found: Iterable[Finding]) -> bool:
    return any(each.check_name == NO_ROWS and each.needs_attention for each in found)


def _silence(silent: timedelta, why: str) -> Finding:
    return Finding(
        NO_ROWS,
        "",
        "medium",
        f"No rows have arrived for {counted(silent.days, 'day')}",
        f"{why} Look at its source; `auditor status` names any files that lie unread.",
        {"days": silent.days},
    )
