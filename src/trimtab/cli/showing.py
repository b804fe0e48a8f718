"""The commands that hand a study to another part of the package."""

from argparse import Namespace

from trimtab.cli.opening import existing_study, refuse_to_overwrite
from trimtab.cli.printing import json_text, printable_lines
from trimtab.cli.space_writing import space_text
from trimtab.logging import printable


def demo(arguments: Namespace) -> None:
    from trimtab.demo import main

    main(arguments.trials, storage=arguments.storage)


def advise(arguments: Namespace) -> None:
    study = existing_study(arguments.storage, arguments.study)
    advice = study.advise(arguments.objective)
    if arguments.output:
        refuse_to_overwrite(arguments.output, study)
        arguments.output.write_text(space_text(advice.space), encoding="utf-8")
    print(json_text(advice.to_json()) if arguments.json else printable_lines(str(advice)))


def report(arguments: Namespace) -> None:
    study = existing_study(arguments.storage, arguments.study)
    refuse_to_overwrite(arguments.output, study)
    study.save_report(arguments.output)
    print(f"Wrote {printable(arguments.output)}")


def dashboard(arguments: Namespace) -> None:
    from trimtab.dashboard import serve

    serve(arguments.storage, arguments.port)
