"""The bundled text models: each trained on its corpus's train and devel splits, made small, and scored on test.

`python recipes/entities.py [NAME...]`. Every setting here was chosen on devel, with models trained on train alone.
"jnlpba-tokens" is trained on the corpus's own tokens, for comparison with published figures, and is not bundled.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import bundle, figures
from compaction import compact
from corpora import NAMES, corpus, write_terms, write_unlabelled

import annotator
from annotator.cluster.pool import Pool
from annotator.models.crf import CRF
from annotator.plugin import Examples, Floats
from annotator.training.data import read_data
from annotator.training.fit import fit
from annotator.training.plan import options_for, plan_for
from annotator_bioner.task import BioNer

ITERATIONS = 50
WRONG_TAG, MISSED_TOKEN = 3.0, 3.9
TEMPERATURE = 2


class MarginCRF(CRF):
    """Softmax-margin training (Gimpel and Smith 2010): in the free phase, each wrong tag gets a head start.

    Only JNLPBA gains from it. The weights come out too large for their probabilities, which TEMPERATURE undoes.
    """

    def statistics(self, weights: Floats, examples: Examples) -> Floats:
        lattice = self.lattice(weights, examples.features, examples.bounds)
        costs = np.where(self.graph.label == 0, np.float32(MISSED_TOKEN), np.float32(WRONG_TAG))
        free = replace(lattice, scores=lattice.scores + costs * ~examples.allowed[:, self.graph.label]).expectations()
        clamped = lattice.masked(examples.allowed).expectations()
        gradient = self.counts(free.rules - clamped.rules, free.columns - clamped.columns, examples.features)
        return np.append(free.log_z - clamped.log_z, gradient)


def trained(records: list[annotator.Record], margin: bool, **given: Path) -> annotator.Model:
    task, kind = BioNer(), MarginCRF if margin else CRF
    options = options_for(task, kind, {"iterations": ITERATIONS, "variance": 0.3 if margin else 1.0, **given})
    data = read_data(records, task, options, False, None)
    with Pool(1, None) as pool:
        model = compact(fit(plan_for(data, kind, None, options, None), data.records, pool))
    if margin:
        model.weights /= TEMPERATURE
        model.card["training"]["margin"] = {"wrong": WRONG_TAG, "missed": MISSED_TOKEN, "temperature": TEMPERATURE}
    return model


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        terms, unlabelled = Path(folder, "terms.tsv"), Path(folder, "unlabelled.jsonl")
        write_unlabelled(unlabelled)
        for name in sys.argv[1:] or (*NAMES, "jnlpba-tokens"):
            print(name)
            write_terms(terms, name)
            splits = corpus(name)
            model = trained(splits["train"] + splits["devel"], "jnlpba" in name, terms=terms, unlabelled=unlabelled)
            scores = {"test": figures(annotator.evaluate(splits["test"], model, jobs=1), "")}
            if name in NAMES:
                bundle(model, "annotator_bioner", name, [*NAMES, "pubmed", "scifact"], scores)
