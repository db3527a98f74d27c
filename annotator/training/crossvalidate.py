"""Kinds, side by side: each fold is labelled by a model that was trained on the others."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from annotator import registry
from annotator.cluster.pool import Pool, Progress, silent
from annotator.errors import DataError, RecordError, UsageError, suggestion
from annotator.files import PathLike
from annotator.formats.table import read_table
from annotator.lattice.decoders import check_decoder
from annotator.options import resolve
from annotator.pipeline.pipeline import Pipeline
from annotator.records import Record
from annotator.runner.sources import Sources
from annotator.training.data import Data, read_data
from annotator.training.fit import fit
from annotator.training.plan import Plan, declared_options, options_for, plan_for, required_by, stated_grammar
from annotator.training.scores import Comparison, Verdict, judge, score

if TYPE_CHECKING:
    from distributed import Client


def crossvalidate(
    data: Sources,
    task: str,
    kinds: str | Sequence[str],
    *,
    folds: int | PathLike = 5,
    test_folds: Sequence[str] = (),
    grammar: PathLike | None = None,
    decoders: str | Sequence[str] = (),
    strict: bool = False,
    input_format: str | None = None,
    jobs: int | None = None,
    client: "Client | None" = None,
    progress: Progress = silent,
    **options: Any,
) -> Comparison:
    """Score each kind under each decoder. Each training run is one task.

    A labelling that a kind's grammar rejects stays out of that kind's training, but is still tested.

    Args:
        folds: A table of id and fold, or a number of random folds.
        test_folds: The folds to test on; by default all.
        **options: As for `train`. Each kind takes the ones that it knows.
    """
    the_task = registry.plugins().tasks[task]
    the_kinds = [registry.plugins().kinds[name] for name in dict.fromkeys([kinds] if isinstance(kinds, str) else kinds)]
    for decoder in [decoders] if isinstance(decoders, str) else decoders:
        check_decoder(decoder)
    declared = [option for kind in the_kinds for option in declared_options(the_task, kind)]
    common = resolve({one.name: options.get(one.name) for one in declared}, declared, {})
    options_by_kind = [options_for(the_task, kind, options) for kind in the_kinds]
    required = {the_task.requires(own): required_by(the_task, own, options, declared) for own in options_by_kind}
    known = read_data(data, the_task, common, strict, input_format, stated_grammar(the_task, grammar))
    known.keep_labelled()
    plans = [plan_for(known, kind, grammar, own, None) for kind, own in zip(the_kinds, options_by_kind, strict=True)]
    for pipeline in required.values():
        known.keep(pipeline.prepare)
    fold_of = _random_folds(known, folds, common["seed"]) if isinstance(folds, int) else _given_folds(known, folds)
    tested = _tested(fold_of, test_folds)
    sizes = ", ".join(f"{fold}: {count:,}" for fold, count in sorted(Counter(fold_of).items()))
    logging.getLogger("annotator").info("records by fold: %s", sizes)

    with Pool(jobs, client) as pool:
        records = {names: [record.copy() for record in known.records] for names in required}
        for names, pipeline in required.items():
            pipeline.meet_requirements(records[names])
        legal = {plan.grammar.text: Data(the_task, known.records, strict) for plan in plans}
        for text, plan in {plan.grammar.text: plan for plan in plans}.items():
            legal[text].keep_legal(plan.grammar, plan.options)
        usable = [set(map(id, legal[plan.grammar.text].records)) for plan in plans]
        trains = [[id(record) in ids for record in known.records] for ids in usable]
        trials = [(number, fold) for number in range(len(plans)) for fold in tested]
        verdicts: dict[tuple[str, str], list[Verdict]] = {}
        outcomes = pool.ordered(_Folds(records, fold_of, plans, trains, decoders), trials)
        for done, ((number, _), outcome) in enumerate(zip(trials, outcomes, strict=True), 1):
            for decoder, more in outcome.items():
                verdicts.setdefault((plans[number].kind.name, decoder), []).extend(more)
            progress(f"{done} of {len(trials)} models", done / len(trials))
    return Comparison([score(*key, own) for key, own in verdicts.items()], known.rejected)


@dataclass
class _Folds:
    records: dict[tuple[str, ...], list[Record]]  # By the required models whose annotations they hold.
    fold_of: list[str]
    plans: list[Plan]
    trains: list[list[bool]]  # By plan and record.
    decoders: Sequence[str]

    def __call__(self, trial: tuple[int, str]) -> dict[str, list[Verdict]]:
        number, tested = trial
        plan = self.plans[number]
        rows = list(zip(self.records[plan.task.requires(plan.options)], self.fold_of, self.trains[number], strict=True))
        model = fit(plan, [record for record, fold, legal in rows if legal and fold != tested], Pool(1))
        # Labelling writes into the records, and the threads of one worker share them.
        test = [record.copy() for record, fold, _ in rows if fold == tested]
        verdicts = judge(Pipeline([model], decoders=self.decoders), test)
        return {decoder: own for (_, decoder), own in verdicts.items()}


def _random_folds(data: Data, count: int, seed: int) -> list[str]:
    """Records with the same sequence share a fold."""
    distinct = list(dict.fromkeys(record.sequence for record in data.records))
    if not 2 <= count <= len(distinct):
        raise UsageError(f"the number of folds must be from 2 to that of the distinct sequences, {len(distinct)}")
    fold = dict(zip(distinct, np.random.default_rng(seed).permutation(len(distinct)) % count, strict=True))
    return [str(fold[record.sequence]) for record in data.records]


def _given_folds(data: Data, path: PathLike) -> list[str]:
    table: dict[str, str] = {}
    for place, (id_, fold) in read_table(path, ("id", "fold")):
        if fold.lower() in ("na", "n/a", "nan", "none", "null", "-", "?") or fold.startswith("#"):
            raise DataError(f"{place}: '{fold}' stands for a missing fold; give '{id_}' one, or remove its row")
        fold = fold.removesuffix(".0")
        if table.setdefault(id_, fold) != fold:
            raise DataError(f"{place}: '{id_}' is in two folds")

    def check(record: Record) -> None:
        if record.found_in(table) is None:
            raise RecordError(f"{path} gives it no fold")

    data.keep(check)
    return [str(record.found_in(table)) for record in data.records]


def _tested(fold_of: list[str], wanted: Sequence[str]) -> list[str]:
    folds = sorted(set(fold_of))
    if len(folds) < 2:
        raise DataError("all the records are in one fold")
    for fold in map(str, wanted):
        if fold not in folds:
            raise UsageError(f"there is no fold '{fold}'; {suggestion(fold, folds)}")
    return list(dict.fromkeys(map(str, wanted))) or folds
