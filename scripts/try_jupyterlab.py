"""Does what a student does: a new environment from student.zip alone, then a real JupyterLab.

    python scripts/try_jupyterlab.py dist/california-housing/student.zip FOLDER

FOLDER keeps the environment for the next run, and gets light.png (docs/images/check.png) and
dark.png.
"""

import json
import secrets
import shutil
import socket
import subprocess
import sys
import time
import venv
import zipfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

BLANK = "label = ?"
WRONG, RIGHT = (f'label = blocks["median_house_value"] / {unit}' for unit in (100, 1000))


def install(bundle, folder):
    python, work = folder / "venv/bin/python", folder / "california-housing"
    shutil.rmtree(work, ignore_errors=True)
    zipfile.ZipFile(bundle).extractall(folder)
    pip = [python, "-m", "pip", "--quiet"]
    if python.exists():
        subprocess.run([*pip, "uninstall", "--yes", "ml-autograder"], check=True)
    else:
        venv.create(folder / "venv", with_pip=True)
    subprocess.run([*pip, "install", "-r", "requirements.txt"], cwd=work, check=True)
    subprocess.run([python, "-m", "pip", "freeze"], stdout=(folder / "installed.txt").open("w"))
    subprocess.run([*pip, "install", "jupyterlab"], check=True)
    return python, work


def start_jupyterlab(python, work, home):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, token = free.getsockname()[1], secrets.token_hex()
    shutil.rmtree(home, ignore_errors=True)
    options = [
        *(
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            f"--port={port}",
            "--expose-app-in-browser",
        ),
        *(f"--IdentityProvider.token={token}", "--LabApp.news_url=None", "--log-level=ERROR"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    environment = {"HOME": str(home), "PATH": f"{python.parent}:/usr/bin:/bin"}
    server = subprocess.Popen([python, "-m", "jupyterlab", *options], cwd=work, env=environment)
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                break
        time.sleep(0.5)
    return server, f"http://127.0.0.1:{port}/lab/tree/{work.name}.ipynb?token={token}"


def work_through(page, number, folder):
    """`number` is the place of the cell with the first blank."""

    def command(name, **arguments):
        page.evaluate(
            "([n, a]) => jupyterapp.commands.execute(n, a).then(() => 0)", [name, arguments]
        )

    def answer(cell, source, outcome):
        cell.locator(".cm-content").fill(source)
        page.keyboard.press("Shift+Enter")
        page.keyboard.press("Shift+Enter")
        result = page.locator(".jp-OutputArea-output", has_text="Question 1:").last
        expect(result).to_contain_text(outcome)
        print(result.inner_text(), end="\n\n")

    expect(page.get_by_text("| Idle")).to_be_visible()
    cells = page.locator(".jp-Cell")
    cells.nth(number).locator(".cm-content").click()
    command("notebook:run-all-above")
    answer(cells.nth(number), WRONG, "✗")
    # The second try goes in new cells, so that one picture shows both.
    cells.nth(number + 1).locator(".jp-InputPrompt").click()
    for _ in range(2):
        command("notebook:insert-cell-below")
    cells.nth(number + 3).locator(".cm-content").fill('check("scale_label")')
    answer(cells.nth(number + 2), RIGHT, "✓")
    for theme in ("Light", "Dark"):
        command("apputils:change-theme", theme=f"JupyterLab {theme}")
        page.wait_for_timeout(4000)
        cells.nth(number - 2).evaluate("cell => cell.scrollIntoView()")
        page.wait_for_timeout(1000)
        top, end = cells.nth(number - 2).bounding_box(), cells.nth(number + 3).bounding_box()
        clip = top | {"height": end["y"] + end["height"] - top["y"] - 2}
        page.screenshot(path=folder / f"{theme.lower()}.png", clip=clip)
    command("docmanager:save")


def main():
    bundle, folder = (Path(argument).resolve() for argument in sys.argv[1:])
    python, work = install(bundle, folder)
    template = json.loads((work / f"{work.name}.ipynb").read_bytes())
    number = [cell["source"] for cell in template["cells"]].index([BLANK])
    server, address = start_jupyterlab(python, work, folder / "home")
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(
                viewport={"width": 1250, "height": 3200}, device_scale_factor=1.5
            )
            page.set_default_timeout(180_000)
            expect.set_options(timeout=180_000)
            page.goto(address)
            work_through(page, number, folder)
    finally:
        server.terminate()
        server.wait()


if __name__ == "__main__":
    main()
