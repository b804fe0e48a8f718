"""The commands that hand a study to another part of the package."""

from argparse import Namespace

from trimtab.cli.opening import existing_storage, existing_study, refuse_to_overwrite
from trimtab.cli.printing import json_text, printable_lines
from trimtab.logging import printable


def demo(arguments: Namespace) -> None:
    from trimtab.demo import main

    main(**({} if arguments.trials is None else {"n_trials": arguments.trials}), storage=arguments.storage)


def advise(arguments: Namespace) -> None:
    advice = existing_study(arguments.storage, arguments.study).advise()
    print(json_text(advice.to_json()) if arguments.json else printable_lines(str(advice)))


def report(arguments: Namespace) -> None:
    study = existing_study(arguments.storage, arguments.study)
    refuse_to_overwrite(arguments.output, study)
    study.save_report(arguments.output)
    print(f"Wrote {printable(arguments.output)}")


def dashboard(arguments: Namespace) -> None:
    storage = existing_storage(arguments.storage)
    from trimtab.dashboard import serve

    serve(storage, **({} if arguments.port is None else {"port": arguments.port}))
