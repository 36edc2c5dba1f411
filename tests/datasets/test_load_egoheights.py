import os
import shutil
import warnings
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sk_egoheight import load_egoheights
from sk_egoheight.io._tables.write import write_table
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


def test_a_workbook_with_a_cover_sheet_and_numbers_typed_as_text(folder):
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0]).drop(columns="height_cm")
    for first in 1.725, "1.725":
        with pd.ExcelWriter(folder / "book.xlsx") as book:
            pd.DataFrame({"Subject": ["Walks"]}).to_excel(book, sheet_name="About")
            frame.assign(height_m=[first, "0,98", 1.4, 1.41]).to_excel(book, sheet_name="Walks")
        if first == 1.725:
            assert_clean(load_egoheights(folder / "book.xlsx"), folder)
    with pytest.raises(ValueError, match=r"'1\.725' is ambiguous"):
        load_egoheights(folder / "book.xlsx")


def test_a_row_of_units(folder):
    assert_clean(load(folder, CLEAN.replace("mount\n", "mount\n-,cm,,-\n")), folder)


def test_one_person_is_never_two(folder):
    assert_clean(load(folder, CLEAN.replace("141,Anna", "141,Anna.")), folder)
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
    monkeypatch.setattr("sk_egoheight.io._tables.read.MAX_TABLE_ROWS", 3)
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
    write_table(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1:] == ["'=1+1,-1.5", "007,"]
    write_table(frame, tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    write_table(pd.DataFrame({"person": ["a\x07"]}), tmp_path / "bell.xlsx")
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


def two_rows(folder, header, first, second, **options):
    separator = ";" if ";" in header else ","
    rows = [("video", header), ("walks/a.mp4", first), ("walks/b.mp4", second)]
    return load(folder, "\n".join(map(separator.join, rows)), **options)


@pytest.mark.parametrize(
    "person", ["subject", "Participant ID", "Subject No.", "Wearer (initials)"]
)
@pytest.mark.parametrize("height", ["camera_height_cm", "CameraHeight", "Height in cm"])
def test_other_names(folder, person, height):
    header = f"{height},{person},frame_rate,Field of view (°),Stature,weight"
    with warnings.catch_warnings(action="error"):
        data = two_rows(folder, header, "104,a,25,64,175,70", "99,b,,,160,60")
    assert (data.heights.tolist(), data.groups.tolist()) == ([104, 99], ["a", "b"])
    assert data.videos[0].facts == {"fps": 25, "fov": 64}


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        *(("height", cell) for cell in ("5'9\"", "5\u2019 9\u201d", "5 ft 9 in", "5'9''", '69"')),
        *(("height_ft", cell) for cell in ("5'9", "5.75")),
        *(("height_mm", cell) for cell in ("1 752.6", '"1,752.6"', '"1.752,6"')),
    ],
)
def test_feet_inches_and_thousands(folder, header, cell):
    data = two_rows(folder, f"{header},person", f"{cell},a", "6 ft,b")
    assert data.heights.tolist() == pytest.approx([175.26, 182.88])


@pytest.mark.parametrize(
    ("header", "first", "second", "cause"),
    [
        ("height,camera_height_cm,person", "175,104,a", "170,99,b", "both height and camera_h"),
        ("height,subject,Participant ID", "175,a,1", "170,b,2", "both subject and Participant ID"),
        ("height_ft,person", "5.10,a", "5.9,b", "decimal feet, or feet and inches"),
        ("height,person", "5.9 ft,a", "170,b", "decimal feet, or feet and inches"),
        ("height_m;person", "1.234;a", "1,5;b", "row 2: height_m '1.234' is ambiguous"),
        ("height_m;fov;person", "1.234;64,5;a", "1.300;;b", "row 2: height_m '1.234' is ambig"),
        ("hieght_cm,person", "175,a", "170,b", "is hieght_cm the height"),
        ("height,person,FOV (mm)", "175,a,26", "170,b,26", r"unit of FOV \(mm\) is not known"),
    ],
)
def test_what_could_be_read_two_ways_is_refused(folder, header, first, second, cause):
    with pytest.raises(ValueError, match=cause):
        two_rows(folder, header, first, second)


@pytest.mark.parametrize("column", ["vertical_fov", "eye_height", "start", "clip", "ceiling_m"])
def test_a_likely_column_that_is_not_used_is_named(folder, column):
    with pytest.warns(UserWarning, match=f"labels.csv: not using {column}:"):
        data = two_rows(folder, f"height,person,{column}", "175,a,40", "170,b,40")
    assert data.frame[column].tolist() == [40, 40]


def test_speed_and_distance_reach_a_video_only_on_request(folder):
    table = "height,person,Speed (km/h),distance_m", "175,a,3.6,12", "170,b,,"
    with pytest.warns(UserWarning, match=r"not using Speed \(km/h\), distance_m: .*use="):
        assert isinstance(two_rows(folder, *table).videos[0], str)
    assert two_rows(folder, *table, use=["speed"]).videos[0].facts == {"speed": 1}
    assert two_rows(folder, *table, use=["distance"]).videos[0].facts == {"distance": 12}
    with pytest.raises(ValueError, match="Missing: speed"):
        load(folder, CLEAN, use=["speed"])


def test_a_copy_is_found_and_other_videos_are_not_read_whole(folder, monkeypatch):
    shutil.copy(folder / "walks/a.mp4", folder / "copy.mp4")
    with pytest.raises(ValueError, match=r"row 6: copy\.mp4 .* a copy of the video in row 2"):
        load(folder, CLEAN + "copy.mp4,150,Ben,head")
    monkeypatch.delattr("filecmp.cmp")
    assert_clean(load(folder, CLEAN), folder)


def test_folders_are_copies_only_if_every_frame_is(tmp_path):
    for name, last in ("a", 1), ("b", 2), ("c", 1):
        (tmp_path / name).mkdir()
        for number, shade in enumerate([0, 0, last]):
            Image.new("L", (32, 32), shade).save(tmp_path / name / f"{name}{number}.bmp")
    with pytest.raises(ValueError, match=r"^\S+, row 4: c .* a copy of the video in row 2$"):
        load(tmp_path, "video,height,person\na,99,a\nb,99,b\nc,99,c")
