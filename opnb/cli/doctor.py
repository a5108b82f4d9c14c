import json
from argparse import ArgumentParser, Namespace

from opnb.doctor.diagnose import doctor


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    parser.epilog = "It installs nothing, and exits with 1 if the browser, OCR or the widgets are broken."


def main(arguments: Namespace) -> int:
    report = doctor()
    print(json.dumps(report.to_data(), indent=2) if arguments.json else report)
    return int(not report.ok)
