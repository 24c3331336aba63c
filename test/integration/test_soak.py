"""A short campaign of faults, and proof that its checker notices damage. `make soak` runs a long one."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from soak.campaign import Campaign
from soak.checker import check
from soak.plants import PLANTS, plant
from soak.rig import running_rig

SEED = 1
FINDINGS = {
    "lost_row": "decoded: rows missing: 1,",
    "repeated_row": "appended: rows unexpected: 1,",
    "wrong_value": "deduplicated: rows unexpected: 1,",
    "lost_dead_letter": "upserted: dead letters missing: 1,",
    "moved_offset": "ignored: counts missing: 2,",
    "repeated_outbox_message": "published_json: messages repeated: 1,",
    "lost_outbox_message": "published_avro: messages lost: 1,",
}


@pytest.fixture(scope="module")
def outcome(sandbox):
    with tempfile.TemporaryDirectory(prefix="kafka_stream-soak-", dir="/tmp") as directory:
        Path(directory).chmod(0o711)
        with running_rig(sandbox, Path(directory), SEED, minutes=1) as rig:
            campaign = Campaign(rig, SEED)
            campaign.run(minutes=1, faults=15)
            findings, checked = check(rig)
            logs = rig.pair.primary.log() + rig.pair.standby.log()
            plant(rig, PLANTS)
            planted, _ = check(rig)
    return SimpleNamespace(findings=findings, checked=checked, planted=planted, tally=campaign.tally, logs=logs)


def test_nothing_is_lost_or_repeated_in_a_short_campaign(outcome):
    print(outcome.logs)
    assert outcome.findings == []
    assert outcome.tally.after_progress > 0
    for what in ("loaded", "skipped", "rejected", "aborted", "markers", "published", "rolled back"):
        assert outcome.checked[what] > 0, what


@pytest.mark.parametrize("name", PLANTS)
def test_the_checker_catches_planted_damage(outcome, name):
    assert any(finding.startswith(FINDINGS[name]) for finding in outcome.planted), outcome.planted
