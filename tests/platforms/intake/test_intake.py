import io
import json
import random
import stat
import zipfile
from datetime import datetime
from functools import partial
from pathlib import Path

import pytest

from autograder.errors import AutograderError
from autograder.platforms.intake import handin
from autograder.platforms.intake.download import Download
from autograder.platforms.intake.files import BadFile
from tests.platforms import downloads
from tests.platforms.downloads import TEMPLATE, notebook, write_folder, write_zip, zipped

LAYOUTS = {
    "canvas": downloads.canvas,
    "moodle": downloads.moodle,
    "moodle before 4.1": partial(downloads.moodle, separator="_/"),
    "moodle flat": partial(downloads.moodle, separator="_"),
    "blackboard": downloads.blackboard,
    "brightspace": downloads.brightspace,
    "brightspace flat": partial(downloads.brightspace, separator=" - "),
    "gradescope": downloads.gradescope,
    "folder": downloads.folder,
}


def take_in(source, **choices):
    with Download(source) as download:
        return {h.student.student_id: h for h in download.hand_ins(TEMPLATE, choices)}


@pytest.fixture
def read(tmp_path):
    return lambda files, **choices: take_in(write_zip(tmp_path / "class.zip", files), **choices)


@pytest.mark.parametrize("unzipped", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_class_is_divided_among_its_students(tmp_path, layout, unzipped):
    people = downloads.generated_class()
    files, ids = LAYOUTS[layout](people)
    source = (write_folder if unzipped else write_zip)(tmp_path / "download.zip", files)
    if unzipped and layout == "folder":
        source /= "class"
    with Download(source) as download:
        found = {h.student.student_id: h for h in download.hand_ins(TEMPLATE)}
        assert sorted(found) == sorted(ids.values())
        assert {h.student.platform for h in found.values()} == {layout.split()[0]}
        for person in people:
            if person.fit is not None:
                work = found[ids[person.number]].unpack(download.reader, tmp_path / person.login)
                assert Path(work.notebook).read_bytes() == notebook(person.fit), person
                assert ("utils.py" in work.helpers) == (person.number in (12, 13, 14))
        assert found[ids[17]].choices == ("draft.ipynb", "final.ipynb")
        assert "No notebook" in found[ids[18]].problem
        assert download.notices == []
        listed = {use.file for h in found.values() for use in h.files}
        listed |= {use.file for use in download.strays}
    assert listed >= {name.removeprefix("class/" if unzipped else "") for name in files}


@pytest.mark.parametrize("layout", ["blackboard", "brightspace", "gradescope"])
def test_the_time_of_the_latest_attempt_is_kept(read, layout):
    files, ids = LAYOUTS[layout](downloads.generated_class())
    time = read(files)[ids[22]].student.submitted_at
    assert time.replace(tzinfo=None) == datetime(2026, 3, 3, 21, 15)


def test_canvas_late_and_anonymous_markers(read):
    names = ["a_LATE_11_901_x.ipynb", "b_12_902_LATE_x.ipynb", "LATE_anon_4Zq_903_x.ipynb"]
    found = read(dict.fromkeys(names, notebook()))
    flags = {id: (h.student.marked_late, h.student.anonymous) for id, h in found.items()}
    assert flags == {"11": (True, False), "12": (False, False), "4Zq": (True, True)}


def test_a_helper_that_canvas_renamed_can_still_be_imported(read):
    found = read({"a_11_901_lab-1.ipynb": notebook(), "a_11_902_utils-1.py": ""})
    assert "utils.py" in found["11"].helpers


def test_blackboard_without_receipts(read):
    names = [f"Lab_2_{id}_attempt_2026-03-01-09-00-00_a_b.ipynb" for id in ("ana_r", "bo")]
    assert set(read(dict.fromkeys(names, notebook()))) == {"ana_r", "bo"}


def test_a_later_attempt_with_only_a_helper_keeps_the_notebook(read):
    first, second = (f"1-2 - Ana R - Mar {day}, 2026 900 AM" for day in (1, 2))
    found = read({f"{first}/lab.ipynb": notebook(), f"{second}/utils.py": ""})["1"]
    assert (found.notebook.path, list(found.helpers)) == (f"{first}/lab.ipynb", ["utils.py"])
    assert found.student.submitted_at.day == 2


def test_attempts_in_an_unknown_order_are_left_to_the_instructor(read):
    files = {f"1-2 - Ana R - {n} août 2026 2345/lab.ipynb": notebook(n) for n in (1, 2)}
    choices = read(files)["1"].choices
    assert len(set(choices)) == 2
    assert read(files, **{"1": choices[1]})["1"].notebook.path.startswith("1-2 - Ana R - 2 août")


def test_a_gradescope_group_gives_each_member_the_submission(read):
    index = "submission_1:\n  :submitters:\n  - :sid: 007\n  - :email: b@example.edu\n"
    found = read({"submission_metadata.yml": index, "submission_1/lab.ipynb": notebook()})
    assert {id: h.student.group for id, h in found.items()} == dict.fromkeys(
        ["007", "b@example.edu"], "submission_1"
    )


@pytest.mark.parametrize(
    "stems",
    [
        ["alice_2026_03_04", "bob_2026_03_05"],
        ["alice_2026_10_14", "bob_2027_11_15"],
        ["alice_101_2_final", "bob_101_2_final"],
        ["lab_3_2026_alice", "lab_3_2026_bob"],
        ["lab_3_1001_a", "lab_3_1002_b", "lab_3_1003_c"],
        ["alice", "bob", "carol_12_345_x"],
        ["v1.2 of lab"],
    ],
)
def test_ordinary_names_are_not_taken_for_a_platform(tmp_path, stems):
    folder = write_folder(tmp_path, {f"{stem}.ipynb": notebook() for stem in stems})
    assert sorted(take_in(folder)) == sorted(stems)


def test_a_lone_subfolder_is_a_student_and_its_other_files_are_helpers(tmp_path):
    files = {"ana/work/lab.ipynb": notebook(), "ana/work/pkg/a.py": "", "ana/data/b.csv": ""}
    assert set(take_in(write_folder(tmp_path, files))["ana"].helpers) == {"pkg/a.py", "data/b.csv"}


def test_one_students_zip_is_one_student(tmp_path):
    source = write_zip(tmp_path / "ana.zip", {"lab.ipynb": notebook(), "pkg/a.py": ""})
    assert {id: list(h.helpers) for id, h in take_in(source).items()} == {"ana": ["pkg/a.py"]}


def test_a_zip_of_data_stays_a_helper(read):
    files = {"ana/lab.ipynb": notebook(), "ana/data.zip": zipped({"a.csv": ""}), "bo.ipynb": ""}
    assert list(read(files)["ana"].helpers) == ["data.zip"]


def test_names_in_utf8_without_the_flag_and_windows_slashes(tmp_path):
    raw = zipped({"Jos##\\lab.ipynb": notebook(), "bo.ipynb": notebook()})
    (tmp_path / "class.zip").write_bytes(raw.replace(b"Jos##", "José".encode()))
    assert set(take_in(tmp_path / "class.zip")) == {"José", "bo"}


def test_an_id_is_always_a_safe_file_name(read):
    index = {f"s{n}": {":submitters": [{":sid": id}]} for n, id in enumerate(["../a", "..\\a"])}
    files = {"submission_metadata.yml": json.dumps(index), "s0/a.ipynb": "", "s1/a.ipynb": ""}
    found = read(files)
    assert len(found) == 2
    assert not {"/", "\\"} & set("".join(found))


def test_the_fingerprint_follows_content_and_not_packing(tmp_path, read):
    files = {"ana/lab.ipynb": notebook(), "ana/utils.py": "a = 1", "bo.ipynb": ""}
    before = read(files)["ana"].fingerprint
    assert take_in(write_folder(tmp_path / "class", files))["ana"].fingerprint == before
    assert read(files | {"ana/utils.py": "a = 2"})["ana"].fingerprint != before


def link(name):
    member = zipfile.ZipInfo(name)
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


def nested(depth):
    return zipped({"in.zip": nested(depth - 1)} if depth else {"lab.ipynb": notebook()})


def bzipped():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("lab.ipynb", notebook())
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: zipped({"lab.ipynb": notebook(), "../x.py": ""}), "leads out"),
        (lambda: zipped({"lab.ipynb": notebook(), "a\\..\\..\\x.py": ""}), "leads out"),
        (lambda: zipped({"/tmp/lab.ipynb": notebook()}), "leads out"),
        (lambda: zipped({link("lab.ipynb"): "../solution.ipynb"}), "a link"),
        (lambda: zipped({"lab.ipynb": notebook(), "big": bytes(30 * 2**20)}), "unpacks to far"),
        (lambda: zipped(dict.fromkeys(map(str, range(20_001)), "")), "over 20,000 files"),
        (lambda: nested(5), "nested"),
        (bzipped, "standard way"),
        (lambda: zipped({"lab.ipynb": notebook()})[:-30], "not a whole zip"),
    ],
)
def test_a_bad_zip_costs_only_its_owner(read, make, cause):
    found = read({"ana.zip": make(), "bo.ipynb": notebook()})
    assert found["ana"].notebook is None
    assert cause in found["ana"].problem
    assert found["bo"].notebook


def test_many_files_that_add_up_are_refused(read, monkeypatch):
    monkeypatch.setattr(handin, "MAX_STUDENT_BYTES", 2**20)
    work = zipped({"lab.ipynb": notebook()} | {f"{n}.bin": bytes(2**18) for n in range(5)})
    assert "over 1 MB" in read({"ana.zip": work})["ana"].problem


def test_a_zip_that_understates_a_size_is_cut_off(tmp_path):
    raw = zipped({"ana.ipynb": bytes(2**22), "bo.ipynb": ""})
    source = tmp_path / "class.zip"
    source.write_bytes(raw.replace((2**22).to_bytes(4, "little"), (99).to_bytes(4, "little")))
    with Download(source) as download, pytest.raises(BadFile, match="damaged"):
        next(download.hand_ins()).unpack(download.reader, tmp_path / "ana")
    assert (tmp_path / "ana/ana.ipynb").stat().st_size <= 99


def test_a_zip_with_an_impossible_offset_costs_only_its_owner(read):
    with zipfile.ZipFile(damaged := io.BytesIO(), "w") as archive:
        for name in ("a.ipynb", "b.ipynb"):
            archive.writestr(name, notebook())
            archive.getinfo(name).header_offset = 2**64 - 1
    found = read({"ana.zip": damaged.getvalue(), "bo.ipynb": notebook()})
    assert found["ana"].problem
    assert not found["bo"].problem


def test_links_in_a_folder_are_not_followed(tmp_path):
    folder = write_folder(tmp_path / "class", {"ana/lab.ipynb": notebook()})
    secret = write_folder(tmp_path / "course", {"solution.ipynb": notebook()})
    (folder / "ana/data").symlink_to(secret)
    (folder / "bo.ipynb").symlink_to(secret / "solution.ipynb")
    found = take_in(folder)
    assert found["ana"].helpers == {}
    assert "a link" in found["ana"].notices[0]
    assert "a link" in found["bo"].problem


def test_an_escape_in_the_download_itself_belongs_to_nobody(tmp_path):
    files = dict.fromkeys(["../a.ipynb", "/b.ipynb", "C:\\c.ipynb", "d.ipynb", "e.ipynb"], "")
    with Download(write_zip(tmp_path / "class.zip", files)) as download:
        assert sorted(download.student_ids) == ["d", "e"]
        assert len(download.notices) == 3


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.zip", b"<html>Log in</html>", "not a whole zip"),
        ("a.zip", zipped({"notes.txt": ""}), "holds no notebook"),
        ("a.rar", b"", "not a notebook"),
    ],
)
def test_a_wrong_download_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(AutograderError, match=cause):
        Download(tmp_path / name)


def test_random_damage_to_a_students_zip_never_stops_the_class(tmp_path):
    chance = random.Random(0)
    whole = zipped({"lab/lab.ipynb": notebook(), "lab/b.ipynb": notebook(1), "lab/u.py": "x"})
    files = {}
    for number in range(600):
        damaged = bytearray(whole)
        for _ in range(chance.randint(1, 4)):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        files[f"s{number}.zip"] = bytes(damaged)
    outcomes = set()
    with Download(write_zip(tmp_path / "class.zip", files)) as download:
        choices = {name[:-4]: "lab.ipynb" for name in list(files)[::2]}
        for hand_in in download.hand_ins(TEMPLATE, choices):
            try:
                work = hand_in.unpack(download.reader, tmp_path / hand_in.student.student_id)
                assert not any(p.startswith("/") or ".." in p.split("/") for p in work.helpers)
                outcomes.add("unpacked")
            except BadFile:
                outcomes.add("refused")
    assert outcomes == {"unpacked", "refused"}
