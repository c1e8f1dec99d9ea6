import pytest

from tests.review.running import chromium


# Not for the whole session: Playwright holds this thread's event loop, which nbclient needs.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A tab that fails the test if a script throws or the page's policy blocks anything."""
    context, faults = browser.new_context(), []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
    yield context.new_page()
    context.close()
    assert not faults
