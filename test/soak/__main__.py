"""The command line."""

import argparse
import logging
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from random import SystemRandom

from .campaign import FAULTS, Campaign, say
from .checker import check
from .plants import PLANTS, plant
from .rig import running_rig

KEPT_LOGS = Path(__file__).parents[2] / "build" / "logs"


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/soak", description="Inflicts faults under load, and checks the result.")
    parser.add_argument("--seed", type=int, default=SystemRandom().randrange(10**6), help="default: a random one")
    parser.add_argument("--minutes", type=float, default=30, help="end the faults after this long (default: 30)")
    parser.add_argument("--faults", type=int, default=1000, help="or after this many (default: 1000)")
    parser.add_argument("--only", nargs="+", choices=FAULTS, default=FAULTS, help="these kinds of fault alone")
    parser.add_argument("--plant", nargs="+", choices=PLANTS, default=[], help="damage that the checker must report")
    parser.add_argument("--keep-logs", action="store_true", help="keep the servers' logs even if all is well")
    return parser.parse_args()


def run(arguments: argparse.Namespace, directory: Path) -> bool:
    say(f"Starting the servers in {directory}, for seed {arguments.seed}")
    with running_rig(Path(os.environ["KAFKA_STREAM_SANDBOX"]), directory, arguments.seed, arguments.minutes) as rig:
        campaign = Campaign(rig, arguments.seed, arguments.only)
        campaign.run(arguments.minutes, arguments.faults)
        say("Checking")
        plant(rig, arguments.plant)
        findings, checked = check(rig)
    print(campaign.tally.describe())
    print("Checked:", ", ".join(f"{what} {count:,}" for what, count in checked.items()))
    for finding in findings:
        print("FAILED:", finding)
    say(f"Seed {arguments.seed} {'failed' if findings else 'passed: nothing was lost or repeated'}")
    return not findings


def main() -> int:
    arguments = read_arguments()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    # It would warn of each rollback that an outage cuts off.
    logging.getLogger("psycopg").setLevel(logging.ERROR)
    has_passed = False
    with tempfile.TemporaryDirectory(prefix="kafka_stream-soak-", dir="/tmp") as name:
        Path(name).chmod(0o711)
        try:
            has_passed = run(arguments, Path(name))
        finally:
            if arguments.keep_logs or not has_passed:
                kept = KEPT_LOGS / f"soak-{arguments.seed}"
                shutil.copytree(name, kept, ignore=shutil.ignore_patterns(".s.*", "volume"), dirs_exist_ok=True)
                say(f"The servers' logs are in {kept}")
    return 0 if has_passed else 1


sys.exit(main())
