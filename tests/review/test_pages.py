"""Every page in Chromium: hostile text stays inert, and everyone can read it."""

import random
from pathlib import Path

import axe_playwright_python
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from autograder.classroom.outputs import refresh_all
from autograder.records.grades import Mark
from autograder.records.results import Cell, Feedback, SubmissionResult
from autograder.review.state import Roster
from tests.reports import generated_code
from tests.reports.generated_class import check, display, save, submission, submissions
from tests.review.running import review

pytestmark = pytest.mark.browser
AXE = Path(axe_playwright_python.__file__).with_name("axe.min.js").read_text(encoding="utf-8")
RUN = "window.ran=1"
HOSTILE = (
    f"\"'></textarea></title></pre></div><script>{RUN}</script><img src=x onerror={RUN}>"
    f"<svg onload={RUN}></svg><iframe srcdoc='<script>parent.{RUN}</script>'></iframe>"
    f"<a href='javascript:{RUN}'>link</a> [link](javascript:{RUN}) ![](probe.png)"
    "<style>body{display:none}</style><form id=mark><input name=score></form>"
    f"<math><mtext><table><mglyph><style><img src=x onerror={RUN}>"
    f" $\\text{{<img src=x onerror={RUN}>}} \\href{{javascript:{RUN}}}{{x}}$"
)
HOSTILE_SVG = (
    f'<svg xmlns="http://www.w3.org/2000/svg" onload="top.{RUN}"><script>{RUN}</script></svg>'
)
LIVE_MARKUP = """() => [...document.querySelectorAll("body *")].filter((element) =>
    [...element.attributes].some((a) => /^on/.test(a.name) || /^javascript:/.test(a.value))
    || element.matches("iframe, style, main script, img[src]:not([src^='data:']), .prose form")
).map((element) => element.outerHTML)"""


def hostile_submission(student_id):
    result = submission(student_id, answer=HOSTILE)
    outputs = [
        *(display({kind: HOSTILE}) for kind in ("text/html", "text/markdown", "text/plain")),
        display({"text/latex": HOSTILE, "image/png": HOSTILE[:9]}),
        display({"image/svg+xml": HOSTILE_SVG}),
        display({"application/javascript": RUN}),
        {"output_type": "stream", "name": HOSTILE, "text": HOSTILE},
        {"output_type": "error", "ename": HOSTILE, "evalue": HOSTILE, "traceback": [HOSTILE]},
    ]
    source = f"{generated_code.free_work(random.Random(0))}\nx = '''{HOSTILE}'''\n{HOSTILE}"
    cell = Cell(
        number=99, kind="code", source=source, outputs=outputs, question="ratio", problem=HOSTILE
    )
    failed = check("Hostile", 3, 0, Feedback(*[HOSTILE] * 4), staff_detail=HOSTILE)
    first = replace(
        result.questions[0], score=None, review_reason=HOSTILE, notes=(HOSTILE,), checks=(failed,)
    )
    questions = (first, *result.questions[1:])
    return replace(result, questions=questions, cells=(*result.cells, cell), adaptations=(HOSTILE,))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The address of each kind of page, for a class with hostile members."""
    folder = tmp_path_factory.mktemp("class")
    broken = SubmissionResult(student_id="broken", status="unreadable", problem=HOSTILE)
    results = [*submissions(8), hostile_submission("a"), hostile_submission("b"), broken]
    with save(
        folder, results, name=lambda id: f"Generated {id}" if id[0] == "s" else HOSTILE
    ) as book:
        entry = book.add_rubric_entry("fairness", HOSTILE, -1)
        book.add_saved_comment("fairness", HOSTILE)
        book.save_mark("a", "fairness", Mark(comment=HOSTILE, rubric_items=(entry.id,)))
        book.save_mark("a", "model", Mark(override=1, reason=HOSTILE))
        refresh_all(book)
    key = Roster("housing", {}, show_names=False).key
    with review(folder) as (address, _):
        yield {
            "report file": (folder / "report.html").as_uri(),
            "feedback file": (folder / "feedback" / "a.html").as_uri(),
            "unreadable file": (folder / "feedback" / "broken.html").as_uri(),
            "overview": address,
            "students": f"{address}students",
            "student": f"{address}students/{key('a')}",
            "feedback": f"{address}students/{key('b')}/feedback",
            "written": f"{address}mark?question=fairness&student={key('a')}",
            "autograded": f"{address}mark?question=ratio&student={key('a')}",
            "similar": f"{address}similar",
            "pair": f"{address}similar/{key('a')}/{key('b')}",
            "report": f"{address}report",
            "error": f"{address}mark?question={HOSTILE}",
        }


def show_names(page, site, answer="yes"):
    assert page.request.post(f"{site['overview']}names", form={"show": answer}).ok


def test_hostile_text_is_inert_even_without_the_content_policy(browser, site):
    with browser.new_context(bypass_csp=True) as context:
        page, requested = context.new_page(), []
        page.on("request", lambda request: requested.append(request.url))
        show_names(page, site)
        for name, address in site.items():
            page.goto(address)
            assert RUN in page.text_content("main"), name
            assert page.evaluate(LIVE_MARKUP) == [], name
            assert page.evaluate("window.ran") is None, name
            expect(page.locator("h1")).to_be_visible()
    assert len([url for url in requested if "/static/" not in url]) == len(site)


def serious_findings(page):
    page.evaluate(AXE)
    violations = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    serious = [v for v in violations if v["impact"] in ("serious", "critical")]
    return [(v["id"], v["nodes"][0]["html"][:200]) for v in serious]


@pytest.mark.parametrize(
    ("scheme", "width"),
    [("light", 1280), pytest.param("dark", 390, marks=pytest.mark.slow)],
)
def test_axe_finds_nothing_serious(page, site, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    show_names(page, site)
    findings = {}
    for name, address in site.items():
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach((fold) => fold.open = true)")
        findings[name] = serious_findings(page)
    for key in "e?":
        page.goto(site["written"])
        page.keyboard.press(key)
        expect(page.locator("dialog[open]")).to_be_visible()
        findings[key] = serious_findings(page)
    assert {name: found for name, found in findings.items() if found} == {}


def test_no_page_is_wider_than_a_phone(page, site):
    page.set_viewport_size({"width": 360, "height": 700})
    show_names(page, site)
    for name, address in site.items():
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, name


def test_the_report_sorts_filters_and_links_to_feedback(page, site):
    page.goto(site["report file"])
    scores = page.locator("#class tbody td:nth-child(3)")
    for descending in (False, True):
        page.get_by_role("button", name="Score").click()
        *numbers, last = scores.all_inner_texts()
        assert numbers == sorted(numbers, key=float, reverse=descending)
        assert last == "\N{EN DASH}"
    page.get_by_label("Find a student").fill("s0003")
    page.locator("#class tbody tr:visible a").click()
    expect(page).to_have_title("Predicting house values: feedback for Generated s0003")
