import click


@click.command("doctor")
def command() -> None:
    """Show the isolation in force, the devices and the versions. Exits with 1 if no sandbox."""
    from autograder.cli._terminal import say, section
    from autograder.runtime.host.health import examine_machine

    health = examine_machine()
    say(f"Isolation: {health.isolation}")
    say()
    section("Students' code", health.protections)
    section("Not in force", health.gaps)
    section("Unavailable here", [f"{name}: {why}" for name, why in health.unavailable.items()])
    section("Machine", health.machine)
    section("Versions", [f"{name} {version}" for name, version in health.versions.items()])
    raise SystemExit(1 if health.isolation == "none" else 0)
