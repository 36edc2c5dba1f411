import os
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sk_egoheight import load_egoheights
from sk_egoheight.io._tables import table as _table
from tests.footage import encode, numbered

ROWS = [
    ["video", "height_cm", "person", "mount"],
    ["walks/a.mp4", "172.5", "007", "head"],
    ["walks/b.mp4", "98", "NA", "waist"],
    ["walks/é c.mp4", "140", "Anna", "chest"],
    ["walks/d.mp4", "141", "Anna", "chest"],
]
CLEAN = "".join(",".join(row) + "\n" for row in ROWS)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "walks").mkdir()
    for shade, row in enumerate(ROWS[1:]):
        encode(folder / row[0], np.array(numbered(30)) // (shade + 1))
    return folder


def load(folder, text, **options):
    (folder / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_egoheights(folder / "labels.csv", **options)


def assert_clean(data, folder):
    assert data.videos.tolist() == [str(folder / row[0]) for row in ROWS[1:]]
    assert data.heights.tolist() == [172.5, 98, 140, 141]
    assert data.groups.tolist() == ["007", "NA", "Anna", "Anna"]
    assert data.mounts.tolist() == ["head", "waist", "chest", "chest"]


@given(
    separator=st.sampled_from(",;\t"),
    decimal=st.sampled_from(".,"),
    start=st.sampled_from(["", "\ufeff", "Walks, spring; 2027\n\n", "sep=;\n"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    slash=st.sampled_from("/\\"),
    padding=st.sampled_from(["", " ", "\xa0"]),
    case=st.sampled_from([str, str.upper, str.title]),
    trailing=st.booleans(),
)
def test_a_table_as_people_save_it(
    folder, separator, decimal, start, line_end, slash, padding, case, trailing
):
    rows = [list(map(case, ROWS[0]))]
    for video, height, person, mount in ROWS[1:]:
        height = height.replace(".", decimal)
        rows.append([video.replace("/", slash), height, person, case(mount)])
    quoted = [[f'"{c}"' if separator in c else padding + c + padding for c in r] for r in rows]
    lines = [separator.join(row + [""] * trailing) for row in [*quoted, [""] * 4]]
    assert_clean(load(folder, start + line_end.join(lines)), folder)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("height_m", ["1.725", "0.98", "1.4", "1.41"]),
        ("Height (mm)", ["1725", "980", "1400", "1410"]),
        ("height", ["172.5 cm", "0.98m", "1400 MM", "141"]),
    ],
)
def test_other_units(folder, header, cells):
    rows = [[row[0], cell, *row[2:]] for row, cell in zip(ROWS, [header, *cells], strict=True)]
    assert_clean(load(folder, "\n".join(map(",".join, rows))), folder)


def test_a_workbook(folder):
    book = openpyxl.Workbook()
    for row in [["Our walks"], [], ROWS[0], *([r[0], float(r[1]), *r[2:]] for r in ROWS[1:])]:
        book.active.append(row)
    book.save(folder / "labels.xlsx")
    assert_clean(load_egoheights(folder / "labels.xlsx"), folder)


def test_one_person_is_never_two(folder):
    assert_clean(load(folder, CLEAN.replace("141,Anna", "141, anna\u200b ")), folder)


def test_facts_reach_the_videos_and_other_columns_are_only_kept(folder):
    data = load(
        folder,
        "video,height_cm,person,FOV (degrees),speed,Shoe Code\n"
        "walks/a.mp4,170,a,64°,1.2,01\nwalks/b.mp4,170,b,,1.3,02",
        use=(),
    )
    assert data.videos[0].facts == {"fov": 64}
    assert data.videos[1] == str(folder / "walks/b.mp4")
    assert data.frame["speed"].tolist() == [1.2, 1.3]
    assert data.frame["Shoe Code"].tolist() == ["01", "02"]
    assert data.mounts is None


def test_every_fault_is_listed_at_once_with_its_row(folder):
    (folder / "empty.mp4").touch()
    with pytest.raises(ValueError, match="faults") as caught:
        load(
            folder,
            "video,height_cm,person\nwalks/a.mp4,1.72,a\nmissing.mp4,tall,\n\n"
            'walks/../walks/a.mp4,,b\nempty.mp4,"1,720",c',
        )
    for fault in [
        "row 2: height_cm '1.72' means 1.72 cm",
        "row 3: height_cm is 'tall'",
        "row 3: person is empty",
        "missing.mp4: no such file",
        "row 5: height_cm has no value",
        "row 5: walks/../walks/a.mp4 is listed twice, first in row 2",
        "row 6: height_cm '1,720' is ambiguous",
        "empty.mp4: the file is empty",
    ]:
        assert fault in str(caught.value)
    assert str(caught.value).startswith("8 faults")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.encode("cp1252"), "CSV UTF-8"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (CLEAN.replace("person", "who"), "Missing: person"),
        (CLEAN.replace("mount", "Person"), "person appears twice"),
        (CLEAN.replace("mount", "height_m"), "both height_cm and height_m"),
        (CLEAN.replace("172.5", "172,5"), "row 2: more cells"),
        ("video,height_cm,person\n", "no rows"),
        ("", "no header"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(folder, text, cause):
    with pytest.raises(ValueError, match=f"labels.csv.*{cause}"):
        load(folder, text)


def test_short_videos_are_listed(folder):
    with pytest.raises(ValueError, match=r"(?s)4 faults.*a\.mp4: too short: it lasts 1\.00 s"):
        load(folder, CLEAN, min_seconds=4)


def test_too_many_rows_are_refused(folder, monkeypatch):
    monkeypatch.setattr(_table, "MAX_TABLE_ROWS", 3)
    with pytest.raises(ValueError, match="at most 3 rows"):
        load(folder, CLEAN)


def test_paths_do_not_depend_on_the_working_folder(folder, monkeypatch, tmp_path):
    load(folder, CLEAN)
    monkeypatch.chdir(folder)
    data = load_egoheights("labels.csv")
    monkeypatch.chdir(tmp_path)
    assert all(map(os.path.isfile, data.videos))


def test_written_tables_keep_text_as_text(tmp_path):
    frame = pd.DataFrame({"person": ["=1+1", "007"], "error": [-1.5, np.nan]})
    _table.write_table(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1:] == ["'=1+1,-1.5", "007,"]
    _table.write_table(frame, tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    _table.write_table(pd.DataFrame({"person": ["a\x07"]}), tmp_path / "bell.xlsx")
    assert pd.read_excel(tmp_path / "bell.xlsx").person[0] == r"a\x07"
    assert [(cell.value, cell.data_type) for cell in cells] == [("=1+1", "s"), ("007", "s")]


def test_an_unclosed_quotation_mark_swallows_no_rows(folder):
    with pytest.raises(ValueError, match="row 3: a quotation mark is never closed"):
        load(folder, CLEAN.replace("waist", '"waist'))
    assert_clean(load(folder, CLEAN.replace("chest", '"chest"').rstrip()), folder)


def test_a_workbook_with_a_broken_sheet_is_named(tmp_path):
    pd.DataFrame(ROWS).to_excel(tmp_path / "whole.xlsx")
    path = tmp_path / "broken.xlsx"
    with zipfile.ZipFile(tmp_path / "whole.xlsx") as whole, zipfile.ZipFile(path, "w") as broken:
        for name in whole.namelist():
            broken.writestr(name, whole.read(name)[: 200 if "sheet1" in name else None])
    with pytest.raises(ValueError, match=r"broken\.xlsx: not a readable"):
        load_egoheights(path)
