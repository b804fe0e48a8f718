"""The commands that hand a study to another part of the package."""

import sys
from argparse import Namespace

from trimtab.cli.opening import existing_study, refuse_to_overwrite
from trimtab.cli.printing import json_text, printable_lines, trial_data
from trimtab.cli.space_writing import space_text
from trimtab.logging import printable


def demo(arguments: Namespace) -> None:
    from trimtab.demo import TRIALS, main, tune

    if not arguments.json:
        main(arguments.trials, storage=arguments.storage)
        return
    study, untuned, tuned = tune(arguments.trials or TRIALS, 0, arguments.storage)
    print(json_text(trial_data(study.best_trial) | {"held_out": {"untuned": untuned, "tuned": tuned}}))


def advise(arguments: Namespace) -> None:
    study = existing_study(arguments.storage, arguments.study)
    advice = study.advise(arguments.objective)
    if str(arguments.output) == "-":
        print(space_text(advice.space), end="")
        return
    if arguments.output:
        refuse_to_overwrite(arguments.output, study)
        arguments.output.write_text(space_text(advice.space), encoding="utf-8")
    print(json_text(advice.to_json()) if arguments.json else printable_lines(str(advice)))


def report(arguments: Namespace) -> None:
    study = existing_study(arguments.storage, arguments.study)
    if str(arguments.output) == "-":
        from trimtab.visualization.report import report_html

        sys.stdout.buffer.write(report_html(study).encode())
        return
    refuse_to_overwrite(arguments.output, study)
    study.save_report(arguments.output)
    print(json_text({"report": str(arguments.output)}) if arguments.json else f"Wrote {printable(arguments.output)}")


def dashboard(arguments: Namespace) -> None:
    from trimtab.dashboard import make_server, serve

    if not arguments.json:
        serve(arguments.storage, arguments.port)
        return
    server = make_server(arguments.storage, arguments.port)
    print(json_text({"address": f"http://{server.host}:{server.port}/"}), flush=True)
    server.serve_forever()
