"""The paper's comparison of taggers on JNLPBA, as a table: trained on all of train, scored on test."""

from corpora import corpus

import annotator

CLASSES = ("protein", "DNA", "RNA", "cell_type", "cell_line")
WINDOW = {"features": "words", "least_count": 1, "iterations": 50}
TAGGERS = [
    ("dictionary", {}),
    ("hmm", {}),
    ("memm", WINDOW),
    ("crf", WINDOW),
    ("crf2", WINDOW),
    ("svm", WINDOW),
    ("svm", WINDOW | {"degree": 2, "least_count": 2}),
]

splits = corpus("jnlpba-tokens")
print(f"| Tagger | {' | '.join(CLASSES)} | Recall | Precision | F1 |")
for kind, options in TAGGERS:
    model = annotator.train(splits["train"] + splits["devel"], "bio-ner", kind, jobs=1, **options)
    measures = annotator.evaluate(splits["test"], model, jobs=1).scores[0].measures
    names = [*(f"{one}: F1" for one in CLASSES), "entity recall", "entity precision", "entity F1"]
    cells = " | ".join(f"{100 * measures[name].value:.1f}" for name in names)
    print(f"| `{kind}`{', degree 2' if 'degree' in options else ''} | {cells} |", flush=True)
