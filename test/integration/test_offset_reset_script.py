"""scripts/offset-reset, as a DBA or a cron job runs it."""

import json
import os
import pty
import subprocess
from pathlib import Path

import pytest
from harness import Stream, records

SCRIPT = Path(__file__).parents[2] / "scripts" / "offset-reset"


@pytest.fixture
def run(db):
    def run(*arguments, **how):
        how = how or {"stdin": subprocess.DEVNULL}
        command = [SCRIPT, "-d", db.dbname, *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False, **how)

    return run


@pytest.fixture
def loaded(stream):
    stream.load(records(range(5)))
    stream.call("stop")
    return stream


def test_it_prints_the_plan_and_acts_only_when_told_to(run, loaded):
    plan = run("items", "--to-earliest", "--dry-run", "--yes")
    assert plan.returncode == 0
    cells = [cell.strip() for cell in plan.stdout.strip().splitlines()[-1].split("|")]
    assert cells == [loaded.topic.name, "0", "0", "5", "5", "0", "5", "0", "0"]
    assert "will duplicate rows" in plan.stderr

    unasked = run("items", "--to-earliest")
    assert (unasked.returncode, unasked.stdout) == (3, plan.stdout)
    assert "--yes" in unasked.stderr
    for answer in ("n\n", "\n", "yesterday\n"):
        assert run("items", "--to-earliest", input=answer).returncode == 3
    assert loaded.offsets() == [5]

    assert run("items", "--to-earliest", input="y").returncode == 0
    assert loaded.offsets() == [0]
    assert run("--stream=items", "--to-latest", "--yes").returncode == 0
    assert loaded.offsets() == [5]

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"Yes\n")
    assert run("items", "--to-offsets", "0:2", stdin=terminal).returncode == 0
    os.close(keyboard)
    os.close(terminal)
    assert loaded.offsets() == [2]


def test_json_is_all_that_standard_output_has(run, loaded):
    plan = json.loads(run("items", "--to-datetime", "2001-01-01 00:00+08", "--output", "json", "--dry-run").stdout)
    assert (plan["dry_run"], plan["reset_id"], plan["partitions"][0]["replayed"]) == (True, None, 5)

    asked = run("items", "--to-offsets", "0:3", "--output=json", input="yes\n")
    assert "consume_from" in asked.stderr
    done = json.loads(asked.stdout)
    assert (done["stream"], done["dry_run"], done["partitions"][0]["consume_from"]) == ("items", False, 3)
    assert [str(event.reset_id) for event in loaded.events("reset")] == [done["reset_id"]]


def test_it_picks_exactly_one_stream(run, db, kafka):
    orders, refunds = kafka.topic(), kafka.topic()
    awkward = "it's \\! :x `id` $(id) \"; --\n"
    db.execute("CREATE TABLE items (id int)")
    for name, topics, options in (
        ("both", f"{orders.name}, {refunds.name}", {}),
        (awkward, f"^{orders.name}$", {"consumer_group": "o'group"}),
    ):
        Stream(db, name, orders).create(topic=topics, target="items", options=options, start=False, connect=False)

    def picked(*selection):
        result = run(*selection, "--to-latest", "--dry-run", "--output", "json")
        return json.loads(result.stdout)["stream"] if result.returncode == 0 else (result.returncode, result.stderr)

    assert picked(awkward) == picked("--group", "o'group") == awkward
    assert picked("--topic", refunds.name) == picked("both", "--topic", orders.name) == "both"
    assert picked("--topic", orders.name) == (1, f"offset-reset: several streams match, so name one: both, {awkward}\n")
    for selection in (["' OR true --"], ["--topic", refunds.name[:-1]], ["both", "--group", "o'group"]):
        assert picked(*selection) == (1, "offset-reset: none of your streams in this database matches\n")


@pytest.mark.usefixtures("loaded")
def test_failures_say_why(run, server):
    for arguments, status, cause in (
        (["--to-latest"], 2, "name a stream"),
        (["items"], 2, "give --to-earliest"),
        (["items", "other", "--to-latest"], 2, "only one stream"),
        (["items", "--to-latest", "--to-earliest"], 2, "only one position"),
        (["items", "--to-latest", "--output", "xml"], 2, "text or json"),
        (["items", "--to-latest", "--force"], 2, "--force"),
        (["items", "--to-offsets", "latest"], 2, "partitions and offsets"),
        (["items", "--to-datetime", "0:1"], 2, "needs a time"),
        (["items", "--to-datetime", "2026-08-28 10:00"], 1, "has no zone"),
        (["items", "--to-offsets", "0:99", "--output", "json"], 1, "outside the retained range"),
        (["items", "--to-latest", "-U", server.role()], 1, "none of your streams"),
        (["items", "--to-latest", "--dbname", "missing"], 1, "does not exist"),
    ):
        result = run("--yes", *arguments)
        assert (result.returncode, result.stdout) == (status, ""), arguments
        assert cause in result.stderr
    described = run("--help")
    assert (described.returncode, described.stdout[:6]) == (0, "Usage:")
