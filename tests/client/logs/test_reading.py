from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pronc.logs import Spelling, read_logs
from pronc_control.settings import InvalidInputError

ROWS = 40
U = np.repeat([10.0, 62.5, 1250.0, 20.0], ROWS // 4)
Y = 20.25 + 0.5 * np.arange(ROWS)
LINES = [f"{600 * t},{U[t]:g},{Y[t]:g}" for t in range(ROWS)]
HEADER = "Time,valve (%),level [m]"
CLEAN = "\n".join([HEADER, *LINES, ""])
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(*texts, measured=("level",), held=("valve",), period=None, **spelling):
        paths = [tmp_path / f"log{index}.csv" for index in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_logs(
            paths, measured=measured, held=held, period=period, spelling=Spelling(**spelling)
        )

    return read


def assert_is_the_clean_log(log, names=("valve", "level")):
    assert log.period == 600
    assert_allclose(log.stack(names), np.column_stack([U, Y]), rtol=1e-5)


def dated(form, start=datetime(2024, 3, 12, 21), separator=","):
    stamps = [(start + timedelta(minutes=10 * t)).strftime(form) for t in range(ROWS)]
    rows = [f"{stamp},{U[t]},{Y[t]}" for t, stamp in enumerate(stamps)]
    return "\n".join([HEADER, *rows]).replace(",", separator)


def each_line(change, text=CLEAN):
    return "\n".join(change(line) for line in text.splitlines())


AS_SAVED = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "Windows code page": CLEAN.replace("[m]", "[°C]").encode("cp1252"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": "Time  valve  level\n" + "\n".join(LINES).replace(",", "   "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "a decimal mark for each column": GERMAN.replace("62,5", "62.5"),
    "thousands points": GERMAN.replace(";1250;", ";1.250;"),
    "thousands commas": CLEAN.replace(",1250,", ',"1,250",'),
    "thousands spaces": GERMAN.replace(";1250;", ";1\xa0250;"),
    "quoted decimal commas": each_line(lambda s: '"' + s.replace(";", '","') + '"', GERMAN),
    "titles": "Tank 3, line 2\nExported,2024-03-01\nInterval,600\n\n" + CLEAN,
    "a title saved by a spreadsheet": "Tank 3,,\n,,\n" + CLEAN + ",,\n,,\n",
    "a separator hint": "sep=;\n" + GERMAN,
    "a row of units": CLEAN.replace(HEADER, "Time,valve,level\ns,%,m"),
    "a row of groups": "Clock,Tank,\n" + CLEAN,
    "a commented header": "# " + CLEAN,
    "other case and spaces": CLEAN.replace(HEADER, " TIME , Valve (%) , LEVEL "),
    "trailing separators": each_line(lambda line: line + ","),
    "reversed columns": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "newest first": "\n".join([HEADER, *LINES[::-1]]),
    "a repeated row": "\n".join([HEADER, *LINES[:9], *LINES[8:]]),
    "a row for each cell": "\n".join(
        [HEADER, *(f"{600 * t},{U[t]},\n{600 * t},,{Y[t]}" for t in range(ROWS))]
    ),
    "a repeated header": "\n".join([HEADER, *LINES[:9], HEADER, *LINES[9:]]),
    "a total": CLEAN + "Total,13425,1200\n",
    "minutes": "\n".join(
        ["t (min),valve,level", *(f"{10 * t},{U[t]},{Y[t]}" for t in range(ROWS))]
    ),
    "Unix milliseconds": "\n".join(
        ["timestamp,valve,level", *(f"{17e11 + 6e5 * t:.0f},{U[t]},{Y[t]}" for t in range(ROWS))]
    ),
    "spreadsheet days": "\n".join(
        ["Date,valve,level", *(f"{45_000 + t / 144:.9f},{U[t]},{Y[t]}" for t in range(ROWS))]
    ),
    "spreadsheet days under another heading": "\n".join(
        [HEADER, *(f"{45_000 + t / 144:.9f},{U[t]},{Y[t]}" for t in range(ROWS))]
    ),
    "durations": "\n".join(
        [HEADER, *(f"{pd.Timedelta(minutes=1300 + 10 * t)},{U[t]},{Y[t]}" for t in range(ROWS))]
    ),
    "date and time apart": dated("%Y-%m-%d,%H:%M:%S").replace("Time", "Date,Time"),
    "the same in 1988": dated("%F,%T", datetime(1988, 3, 12, 21)).replace("Time", "Date,Time"),
    "midnight with no time": dated("%m/%d/%Y %H:%M").replace(" 00:00", ""),
}


@pytest.mark.parametrize("text", AS_SAVED.values(), ids=AS_SAVED)
def test_a_log_reads_the_same_however_it_was_saved(read, text):
    assert_is_the_clean_log(read(text))


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S.000+01:00",
        "%Y/%m/%d %H:%M",
        "%d.%m.%Y %H:%M:%S",
        "%d/%m/%y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d-%b-%y %I:%M:%S %p CDT",
        "%a %b %d %Y %H:%M:%S",
        "%H:%M:%S",
    ],
)
def test_dates_are_read_in_their_usual_spellings(read, form):
    assert_is_the_clean_log(read(dated(form)))


def counted(heading, step, start=0):
    rows = (f"{start + step * t!r},{U[t]},{Y[t]}" for t in range(ROWS))
    return "\n".join([f"{heading},valve,level", *rows])


@pytest.mark.parametrize(
    ("heading", "step", "start"),
    [
        ("time [hrs]", 1 / 6, 0),
        ("time (min.)", 10, 0),
        ("time (min since start)", 10, 0),
        ("minutes elapsed", 10, 0),
        ("time_weeks", 1 / 1008, 0),
        ("time (ns)", 6e11, 0),
        ("D-101 time", 600, 0),
        ("time (UTC)", 600, 1.7e9),
        ("time (ms since 1970)", 6e5, 1.7e12),
        ("Date (Excel)", 1 / 144, 45_000),
    ],
)
def test_a_count_of_time_is_in_the_unit_that_its_heading_or_size_shows(read, heading, step, start):
    assert_is_the_clean_log(read(counted(heading, step, start)))


def test_day_and_month_are_asked_for_when_either_could_come_first(read):
    text = dated("%d/%m/%Y %H:%M", start=datetime(2024, 3, 4, 21))
    with pytest.raises(InvalidInputError, match=r"line 2: '04/03/2024 21:00'.*--dates"):
        read(text)
    assert_is_the_clean_log(read(text, dates="day-first"))


def test_a_comma_that_could_mark_thousands_is_asked_about(read):
    text = "t;valve;level\n" + "".join(f"{t};1;1,{100 + t}\n" for t in range(20))
    with pytest.raises(InvalidInputError, match=r"'1,100'.*--decimal"):
        read(text)
    assert read(text, decimal="comma").traces["level"].values[0] == 1.1
    assert read(text, decimal="point").traces["level"].values[0] == 1100


def test_units_come_from_the_header_or_the_row_below_it(read):
    for text in (CLEAN, AS_SAVED["a row of units"]):
        assert [trace.unit for trace in read(text).traces.values()] == ["m", "%"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_a_unit_keeps_its_letters_in_any_encoding(read, encoding):
    log = read(CLEAN.replace("[m]", "[°C]").replace("%", "m³/h").encode(encoding))
    assert [trace.unit for trace in log.traces.values()] == ["°C", "m³/h"]


def test_a_negative_number_is_read_as_typesetters_and_accountants_write_it(read):
    cells = ["\N{MINUS SIGN}3.25", "(3.25)", "3.25-", "-$3.25"]
    text = "time,valve,level\n" + "".join(f"{t},1,{cell}\n" for t, cell in enumerate(cells))
    assert read(text).traces["level"].values.tolist() == [-3.25] * 4


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    times = pd.date_range("2024-03-04 21:00", periods=ROWS, freq="10min")
    table = pd.DataFrame({"Date": times.date, "Time": times.time, "valve": U, "level (m)": Y})
    with pd.ExcelWriter(path := tmp_path / "log.xlsx") as book:
        pd.DataFrame({"About": ["Tank 3"]}).to_excel(book, sheet_name="Notes")
        pd.DataFrame({"t": [1, 2], "flow": [3, 4]}).to_excel(book, sheet_name="Other")
        table.to_excel(book, sheet_name="Tank", index=False, startrow=2, startcol=1)
    assert_is_the_clean_log(read_logs([path], measured=["level"], held=["valve"]))
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InvalidInputError, match="cannot be read as a workbook"):
        read_logs([path], measured=["level"], held=["valve"])


def by_tag(header, form, one_tag_at_a_time=False):
    rows = [
        form.format(time=datetime(2024, 3, 12) + timedelta(minutes=10 * t), tag=tag, value=value)
        for t in range(ROWS)
        for tag, value in (("door", "open"), ("valve", U[t]), ("level", Y[t]))
    ]
    return "\n".join([header, *(sorted(rows) if one_tag_at_a_time else rows)])


BY_TAG = {
    "a historian's": by_tag("Time,Tag,Value", "{time},{tag},{value}"),
    "Home Assistant's": by_tag("entity_id,state,last_changed", "{tag},{value},{time:%FT%T}Z", True),
    "with more columns": by_tag("Site;TagName;DateTime;PV;Quality", "A;{tag};{time};{value};192"),
    "with no header": by_tag("", "{time},{tag},{value}"),
}


@pytest.mark.parametrize("text", BY_TAG.values(), ids=BY_TAG)
def test_a_row_for_each_reading_is_read_by_tag(read, text):
    assert_is_the_clean_log(read(text))
    with pytest.raises(InvalidInputError, match=r"no column 'flow'.*rows for .*'level'"):
        read(text, measured=["flow"])


def test_a_tag_has_its_rows_unit_and_quality(read):
    text = by_tag("Time,Tag,Value,Units,Quality", "{time},{tag},{value},{tag}s,Good")
    log = read(text.replace("22.75,levels,Good", "0,levels,Bad: comm failure"))
    assert log.traces["valve"].unit == "valves"
    assert_allclose(log.traces["level"].values, np.where(Y == 22.75, np.nan, Y))


def test_a_tag_with_several_readings_needs_one_chosen(read):
    text = by_tag("Time,Tag,Peak,Mean", "{time},{tag},0,{value}")
    with pytest.raises(InvalidInputError, match="as in level:Peak"):
        read(text)
    log = read(text, measured=["level:mean"], held=["valve:mean"])
    assert_is_the_clean_log(log, ("valve:mean", "level:mean"))


def test_a_sensor_that_reports_only_changes_holds_its_value_through_a_silence(read):
    level = (20 + np.sin(np.arange(400) / 20).clip(-0.5, 0.5) * 2).round(1)
    changes = np.flatnonzero(np.diff(level, prepend=0))
    log = read("t,valve,level\n" + "".join(f"{60 * t},1,{level[t]}\n" for t in changes))
    assert_allclose(log.traces["level"].values, level[: changes[-1] + 1])


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize(
    ("zone", "start"),
    [
        ("Europe/Berlin", datetime(2024, 3, 30, 22, tzinfo=UTC)),
        ("Europe/Berlin", datetime(2024, 10, 26, 22, tzinfo=UTC)),
        ("America/Chicago", datetime(2024, 3, 10, 5, tzinfo=UTC)),
        ("Australia/Sydney", datetime(2024, 4, 6, 13, tzinfo=UTC)),
    ],
)
def test_a_change_of_the_clocks_asks_for_the_zone(read, zone, start, newest_first):
    times = [(start + timedelta(minutes=10 * t)).astimezone(ZoneInfo(zone)) for t in range(ROWS)]
    rows = [f"{time:%F %R},{U[t]},{Y[t]}" for t, time in enumerate(times)]
    text = "\n".join([HEADER, *(rows[::-1] if newest_first else rows)])
    with pytest.raises(InvalidInputError, match=r"clocks change.*--timezone"):
        read(text)
    assert_is_the_clean_log(read(text, timezone=zone))


def test_a_clock_that_never_changes_needs_no_zone_and_refuses_a_wrong_one(read):
    text = dated("%F %R", start=datetime(2024, 3, 31))
    assert_is_the_clean_log(read(text))
    with pytest.raises(InvalidInputError, match="line 14: the clocks of Europe/Berlin skip"):
        read(text, timezone="Europe/Berlin")


def test_without_a_header_columns_go_by_number_from_one(read):
    for title in ("", "Tank 3,,\n"):
        log = read(title + "\n".join(LINES), held=["2"], measured=["3"])
        assert_is_the_clean_log(log, ("2", "3"))


def test_tags_that_are_numbers_are_still_a_header(read):
    log = read(CLEAN.replace(HEADER, "Time,101,102"), held=["101"], measured=["102"])
    assert_is_the_clean_log(log, ("101", "102"))


def test_a_bad_cell_is_missing_and_is_reported(read):
    log = read(CLEAN.replace("22.75", "Bad"))
    assert_allclose(log.traces["level"].values, np.where(Y == 22.75, np.nan, Y))
    assert "'Bad' on line 7" in log.notes[0]


def test_nothing_is_made_up_for_a_gap(read):
    log = read("\n".join([HEADER, *LINES[:12], *LINES[22:]]))
    assert np.flatnonzero(np.isnan(log.stack(["level", "valve"])).all(1)).tolist() == [
        *range(12, 22)
    ]


def test_uneven_rows_are_put_on_an_even_clock(read):
    times = np.arange(200) + np.random.default_rng(0).uniform(-0.2, 0.2, 200)
    log = read("t,valve,level\n" + "".join(f"{t},1,{3 * t}\n" for t in times), period=1.0)
    assert_allclose(np.diff(log.traces["level"].values), 3, atol=0.1)


def test_an_input_is_averaged_over_a_longer_period(read):
    assert read(CLEAN, period=2400).traces["valve"].values[2] == pytest.approx((10 + 62.5) / 2)


def test_signals_in_files_of_their_own_are_joined_by_time(read):
    levels = "Time,Value\n" + "".join(f"{600 * t},{20.25 + t / 2}\n" for t in range(-3, ROWS))
    on_change = "Time,Value\n" + "".join(f"{600 * t},{U[t]}\n" for t in range(0, ROWS, 10))
    log = read(on_change, levels, held=["log0"], measured=["log1:Value"])
    assert_is_the_clean_log(log, ("log0", "log1:Value"))


def test_a_log_in_several_parts_is_joined_end_to_end(read):
    assert_is_the_clean_log(
        read("\n".join([HEADER, *LINES[18:]]), "\n".join([HEADER, *LINES[:20]]))
    )


def test_rows_without_a_time_need_a_period(read):
    text = each_line(lambda line: line.partition(",")[2])
    with pytest.raises(InvalidInputError, match="no time column"):
        read(text)
    assert_is_the_clean_log(read(text, period=600))


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ([""], "no rows of data"),
        ([HEADER], "no rows of data"),
        ([bytes(range(255, 0, -1))], "not text"),
        ([CLEAN.replace("level", "depth")], "no column 'level'.*3 'depth'"),
        ([each_line(lambda line: f"{line},{line.split(',')[2]}")], r"columns \[3, 4\]"),
        ([CLEAN.replace(".", ",")], "line 2: has 4 cells"),
        ([each_line(lambda line: line + " m")[:-2].replace("] m", "]")], "'20.25 m' on line 2"),
        (["\n".join([HEADER, *LINES, *LINES])], "line 42: the time starts again"),
        ([counted("time (fortnights)", 1)], "'time' is in 'fortnights', which is no unit of time"),
        ([counted("time (100 ms)", 1)], "'time' is in '100 ms'"),
        ([CLEAN + "9e12,1,1\n"], "stray time"),
        ([CLEAN, CLEAN.replace("22.75", "99")], "different values"),
        ([dated("%Y-%m-%d %H:%M"), dated("%Y-%m-%d %H:%MZ")], "time zone"),
        (["t,valve\n1000,1\n1001,2\n", "t,level\n1,1\n2,2\n"], "no time in common"),
    ],
)
def test_a_log_that_cannot_be_read_gets_a_message_naming_the_cause(read, texts, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read(*texts)
